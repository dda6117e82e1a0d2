#include "preload/frameworks/tensor_queue.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/arch/arch.h"
#include "common/util/heat.h"
#include "common/util/patience.h"

#include <errno.h>
#include <sys/mman.h>

enum { SLOTS = 1 << 13, BUSY_AFTER = 4096, FETCH_AHEAD = 4 };

#define FAILURE_PATIENCE_NS (250 * NS_PER_MS)

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

struct queued_tensor {
    uint64_t time, address, bytes, reserved, stack;
};

/* Times rise on each device, so a reader finds the order even if a tensor passes the queue by. */
static struct tensor_queue {
    _Alignas(64) _Atomic uint64_t head;
    _Atomic uint64_t limit; /* where the head must stop; 0 while there is no taker */
    _Atomic uint64_t tail, unqueued, last_ns;
    const _Atomic uint64_t *trace_head;
    _Atomic uint64_t seen_trace_head;
    struct queued_tensor *slots;
} queues[TRACE_MAX_DEVICES];

static uint64_t next_time(struct tensor_queue *queue, uint64_t known_ns)
{
    uint64_t after_last = LOAD(queue->last_ns) + 1;
    uint64_t time = known_ns > after_last ? known_ns : after_last;

    STORE(queue->last_ns, time);
    return time;
}

static void write_tensor(const struct tensor_queue *queue, struct queued_tensor tensor)
{
    recorder_write(
        &(struct record){RECORD_TENSOR, .tensor = {.time = tensor.time,
                                                   .address = tensor.address,
                                                   .bytes = tensor.bytes,
                                                   .stack = tensor.stack,
                                                   .reserved = tensor.reserved,
                                                   .device = (uint64_t)(queue - queues)}});
}

HOT static void write_unqueued(struct tensor_queue *queue, uint64_t address, uint64_t bytes,
                               uint64_t reserved, uint64_t stack)
{
    int saved = errno;

    STORE(queue->unqueued, LOAD(queue->unqueued) + 1);
    write_tensor(queue, (struct queued_tensor){next_time(queue, recorder_now()), address, bytes,
                                               reserved, stack});
    errno = saved;
}

/*
 * A tensor takes the time of its thread's last call, unless anything has been recorded since the
 * last one. So it never slips across the edge of a range or a window, or a round of the taker.
 */
void tensor_queue_put(struct record_tensor tensor)
{
    struct tensor_queue *queue = &queues[tensor.device];
    uint64_t head = LOAD(queue->head);

    if (SELDOM(head >= atomic_load_explicit(&queue->limit, memory_order_acquire))) {
        write_unqueued(queue, tensor.address, tensor.bytes, tensor.reserved, tensor.stack);
        return;
    }
    if (SELDOM(LOAD(*queue->trace_head) != LOAD(queue->seen_trace_head))) {
        STORE(queue->seen_trace_head, LOAD(*queue->trace_head));
        ticks_now();
    }
    queue->slots[head % SLOTS] = (struct queued_tensor){
        next_time(queue, since(process.epoch_ns, this_thread.clock.latest_ns)), tensor.address,
        tensor.bytes, tensor.reserved, tensor.stack};
    atomic_store_explicit(&queue->head, head + 1, memory_order_release);
    arch_prefetch_for_writing(&queue->slots[(head + FETCH_AHEAD) % SLOTS]);
}

/* The program may abort next, and the tensors that filled the device must be in the trace first. */
void tensor_queue_put_failure(struct record_tensor_failed failure)
{
    struct tensor_queue *queue = &queues[failure.device];
    struct patience patience = {FAILURE_PATIENCE_NS};

    failure.time = next_time(queue, recorder_now());
    while (queue->tail < queue->head && queue->limit && patience_nap(&patience))
        continue;
    recorder_write(&(struct record){RECORD_TENSOR_FAILED, .tensor_failed = failure});
}

static void write_queued(struct tensor_queue *queue)
{
    uint64_t head = queue->head;

    for (uint64_t tail = queue->tail; tail < head; tail++)
        write_tensor(queue, queue->slots[tail % SLOTS]);
    queue->tail = head;
}

static void open_queue(struct tensor_queue *queue)
{
    void *memory = mmap(NULL, SLOTS * sizeof *queue->slots, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    queue->slots = memory == MAP_FAILED ? NULL : memory;
    queue->trace_head = &recorder_progress()->head;
}

void tensor_queue_take(void)
{
    for (struct tensor_queue *queue = queues; queue < queues + TRACE_MAX_DEVICES; queue++) {
        if (!queue->slots && queue->unqueued >= BUSY_AFTER)
            open_queue(queue);
        if (queue->slots) {
            write_queued(queue);
            queue->limit = queue->tail + SLOTS;
        }
    }
}

void tensor_queue_take_last(void)
{
    for (struct tensor_queue *queue = queues; queue < queues + TRACE_MAX_DEVICES; queue++) {
        if (queue->slots) {
            queue->limit = 0;
            write_queued(queue);
        }
    }
}
