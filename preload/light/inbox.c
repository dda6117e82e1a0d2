#include "preload/light/inbox.h"

#include "common/arch/arch.h"
#include "common/util/heat.h"

#include <stdatomic.h>

enum { FETCH_AHEAD = 3, HAS_REST = 0x80 };

/* Each line that passes through here pushes one of the program's out of the cache. */
static union inbox_line {
    struct {
        _Alignas(64) _Atomic uint32_t filled; /* one more than the position, once all is written */
        uint32_t site, family, shape, stack, scope, thread;
        uint8_t kind, device; /* the kind may have HAS_REST added */
        bool is_stack_likely, is_on_legacy_stream;
        uint64_t called, returned, stream, context;
    } first;
    struct {
        _Atomic uint32_t filled; /* written too, or a very old value could come round again */
        uint32_t name, count;
        uint8_t direction, host, source_device, target_device;
        bool blocks, is_carried;
        uint64_t bytes;
        struct timer *timer;
    } rest;
} lines[INBOX_LINES];

_Static_assert(sizeof *lines == 64, "a launch is one cache line");

#define COPY_FIRST(to, from)                                                                       \
    ((to).site = (from).site, (to).family = (from).family, (to).shape = (from).shape,              \
     (to).stack = (from).stack, (to).scope = (from).scope, (to).thread = (from).thread,            \
     (to).kind = (from).kind, (to).device = (from).device,                                         \
     (to).is_stack_likely = (from).is_stack_likely,                                                \
     (to).is_on_legacy_stream = (from).is_on_legacy_stream, (to).called = (from).called,           \
     (to).returned = (from).returned, (to).stream = (from).stream, (to).context = (from).context)
#define COPY_REST(to, from)                                                                        \
    ((to).name = (from).name, (to).count = (from).count, (to).direction = (from).direction,        \
     (to).host = (from).host, (to).source_device = (from).source_device,                           \
     (to).target_device = (from).target_device, (to).blocks = (from).blocks,                       \
     (to).is_carried = (from).is_carried, (to).bytes = (from).bytes, (to).timer = (from).timer)

static struct {
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
} ends;

static union inbox_line *line_at(uint64_t position)
{
    return &lines[position % INBOX_LINES];
}

static void put_rest(const struct light_work *work, uint64_t position)
{
    union inbox_line *line = line_at(position);

    COPY_REST(line->rest, *work);
    atomic_store_explicit(&line->rest.filled, (uint32_t)position + 1, memory_order_relaxed);
    arch_prefetch_for_writing(line_at(position + FETCH_AHEAD));
}

static void put_first(const struct light_work *work, uint64_t position, bool has_rest)
{
    union inbox_line *line = line_at(position);

    COPY_FIRST(line->first, *work);
    line->first.kind |= has_rest ? HAS_REST : 0;
    atomic_store_explicit(&line->first.filled, (uint32_t)position + 1, memory_order_release);
    arch_prefetch_for_writing(line_at(position + FETCH_AHEAD));
}

enum inbox_result inbox_put(const struct light_work *work)
{
    bool has_rest = work->kind == LIGHT_COPY || work->timer || work->name || work->blocks;
    uint64_t taken = atomic_load_explicit(&ends.tail, memory_order_acquire);
    uint64_t position = atomic_load_explicit(&ends.head, memory_order_relaxed), end;

    do {
        end = position + 1 + has_rest;
        if (SELDOM(end - taken > INBOX_LINES))
            return INBOX_FULL;
    } while (!atomic_compare_exchange_weak_explicit(&ends.head, &position, end,
                                                    memory_order_relaxed, memory_order_relaxed));
    if (SELDOM(has_rest))
        put_rest(work, position + 1);
    put_first(work, position, has_rest);
    return SELDOM(end - taken >= INBOX_LINES / 4) && position - taken < INBOX_LINES / 4
               ? INBOX_FILLING
               : INBOX_QUEUED;
}

bool inbox_take(struct light_work *work)
{
    static uint32_t serial;
    uint64_t position = atomic_load_explicit(&ends.tail, memory_order_relaxed);
    const union inbox_line *line = line_at(position);

    if (atomic_load_explicit(&line->first.filled, memory_order_acquire) != (uint32_t)position + 1)
        return false;
    *work = (struct light_work){.serial = ++serial};
    COPY_FIRST(*work, line->first);
    work->kind %= HAS_REST;
    if (line->first.kind & HAS_REST) {
        line = line_at(++position);
        COPY_REST(*work, line->rest);
    }
    atomic_store_explicit(&ends.tail, position + 1, memory_order_release);
    return true;
}

/* In proportion to what has come so far, so that a quiet program gets no memory it will not use. */
void inbox_prepare(void)
{
    enum { LEAD = 16, SMALLEST_PAGE = 4096 };
    static uint64_t prepared;

    for (; prepared < INBOX_LINES && prepared < LEAD * ends.tail;
         prepared += SMALLEST_PAGE / sizeof *lines)
        atomic_compare_exchange_strong(&lines[prepared].first.filled, &(uint32_t){0}, 0);
}
