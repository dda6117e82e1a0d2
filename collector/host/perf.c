#include "collector/host/perf.h"

#include "collector/host/kernel_version.h"
#include "common/util/clock.h"
#include "common/util/filters.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { RING_BYTES = 64 << 10 };

/* Long enough for the thread to be out of the interrupt that switched the event on. */
#define DELAY_NS (100 * NS_PER_US)

struct task_clock {
    int fd;
    struct perf_event_mmap_page *control;
    size_t page;
};

/* The fields that are asked for below, in the kernel's order. The stack and its used size follow.
 */
struct perf_sample {
    struct perf_event_header header;
    uint64_t time, abi, registers[ARCH_PERF_REGISTER_COUNT], stack_size;
};

static int open_event(uint32_t thread, uint64_t period_ns, bool excludes_kernel)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .disabled = 1,
        .exclude_kernel = excludes_kernel,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .sample_regs_user = ARCH_PERF_REGISTERS,
        .sample_stack_user = SNAPSHOT_BYTES,
    };

    return (int)syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* On Linux 6.16 and 6.17, a clock event that does so can deadlock the whole machine. */
static bool can_switch_itself_off(void)
{
    long version = kernel_version();

    return version && (version < KERNEL_RELEASE(6, 16) || version > KERNEL_RELEASE(6, 17));
}

static void *open_clock(uint32_t thread, uint64_t period_ns, bool excludes_kernel)
{
    struct task_clock clock = {.page = (size_t)sysconf(_SC_PAGESIZE)}, *kept = NULL;

    if (!can_switch_itself_off() || !filters_allow(SYS_ioctl) ||
        !filters_allow(SYS_perf_event_open))
        return NULL;
    clock.fd = open_event(thread, period_ns, excludes_kernel);
    if (clock.fd < 0)
        return NULL;
    clock.control =
        mmap(NULL, clock.page + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, clock.fd, 0);
    if (clock.control != MAP_FAILED && (kept = malloc(sizeof *kept))) {
        *kept = clock;
        return kept;
    }
    if (clock.control != MAP_FAILED)
        munmap(clock.control, clock.page + RING_BYTES);
    close(clock.fd);
    return NULL;
}

static void *open_whole_clock(uint32_t thread, const struct signal_stack *room, uint64_t period_ns)
{
    (void)room;
    (void)period_ns;
    return open_clock(thread, DELAY_NS, false);
}

/* This one goes on firing while the thread is in the kernel, so its delay is longer. */
static void *open_user_clock(uint32_t thread, const struct signal_stack *room, uint64_t period_ns)
{
    (void)room;
    return open_clock(thread, period_ns / 2, true);
}

/*
 * The event switches itself off after one sample. While it is on, the kernel sets a hardware timer
 * each time that the thread sleeps or wakes, which takes microseconds in a virtual machine.
 */
static void ask(void *handle, uint64_t period_ns)
{
    (void)period_ns;
    ioctl(((struct task_clock *)handle)->fd, PERF_EVENT_IOC_REFRESH, 1);
}

static void copy_out(const struct task_clock *clock, uint64_t position, void *out, size_t size)
{
    const char *ring = (const char *)clock->control + clock->page;
    size_t offset = position % RING_BYTES,
           first = size < RING_BYTES - offset ? size : RING_BYTES - offset;

    memcpy(out, ring + offset, first);
    memcpy((char *)out + first, ring, size - first);
}

static bool read_sample(const struct task_clock *clock, uint64_t position, struct snapshot *out)
{
    struct perf_sample sample;
    uint64_t used = 0;

    copy_out(clock, position, &sample, sizeof sample);
    if (sample.abi != PERF_SAMPLE_REGS_ABI_64 || sample.stack_size > SNAPSHOT_BYTES)
        return false;
    if (sample.stack_size)
        copy_out(clock, position + sizeof sample + sample.stack_size, &used, sizeof used);
    out->clock_ns = sample.time;
    out->registers = arch_registers_of_perf(sample.registers);
    out->size = used < sample.stack_size ? used : sample.stack_size;
    copy_out(clock, position + sizeof sample, out->stack, out->size);
    return true;
}

static bool take(void *handle, struct snapshot *out)
{
    const struct task_clock *clock = handle;
    uint64_t head = __atomic_load_n(&clock->control->data_head, __ATOMIC_ACQUIRE), newest = head;
    struct perf_event_header header = {.size = 1};

    for (uint64_t at = clock->control->data_tail; at < head && header.size; at += header.size) {
        copy_out(clock, at, &header, sizeof header);
        if (header.type == PERF_RECORD_SAMPLE)
            newest = at;
    }

    bool has_one = newest != head && read_sample(clock, newest, out);

    __atomic_store_n(&clock->control->data_tail, head, __ATOMIC_RELEASE);
    return has_one;
}

static void close_clock(void *handle)
{
    struct task_clock *clock = handle;

    munmap(clock->control, clock->page + RING_BYTES);
    close(clock->fd);
    free(clock);
}

const struct snapshot_source perf_source = {open_whole_clock, ask, take, close_clock};
const struct snapshot_source perf_user_source = {open_user_clock, ask, take, close_clock};
