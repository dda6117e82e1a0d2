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

    line->rest.name = work->name;
    line->rest.count = work->count;
    line->rest.direction = work->direction;
    line->rest.host = work->host;
    line->rest.source_device = work->source_device;
    line->rest.target_device = work->target_device;
    line->rest.blocks = work->blocks;
    line->rest.is_carried = work->is_carried;
    line->rest.bytes = work->bytes;
    line->rest.timer = work->timer;
    atomic_store_explicit(&line->rest.filled, (uint32_t)position + 1, memory_order_relaxed);
    arch_prefetch_for_writing(line_at(position + FETCH_AHEAD));
}

static void put_first(const struct light_work *work, uint64_t position, bool has_rest)
{
    union inbox_line *line = line_at(position);

    line->first.site = work->site;
    line->first.family = work->family;
    line->first.shape = work->shape;
    line->first.stack = work->stack;
    line->first.scope = work->scope;
    line->first.thread = work->thread;
    line->first.kind = (uint8_t)(work->kind | (has_rest ? HAS_REST : 0));
    line->first.device = work->device;
    line->first.is_stack_likely = work->is_stack_likely;
    line->first.is_on_legacy_stream = work->is_on_legacy_stream;
    line->first.called = work->called;
    line->first.returned = work->returned;
    line->first.stream = work->stream;
    line->first.context = work->context;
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

static void take_rest(struct light_work *work, const union inbox_line *line)
{
    work->name = line->rest.name;
    work->count = line->rest.count;
    work->direction = line->rest.direction;
    work->host = line->rest.host;
    work->source_device = line->rest.source_device;
    work->target_device = line->rest.target_device;
    work->blocks = line->rest.blocks;
    work->is_carried = line->rest.is_carried;
    work->bytes = line->rest.bytes;
    work->timer = line->rest.timer;
}

bool inbox_take(struct light_work *work)
{
    static uint32_t serial;
    uint64_t position = atomic_load_explicit(&ends.tail, memory_order_relaxed);
    const union inbox_line *line = line_at(position);

    if (atomic_load_explicit(&line->first.filled, memory_order_acquire) != (uint32_t)position + 1)
        return false;
    *work = (struct light_work){.called = line->first.called,
                                .returned = line->first.returned,
                                .stream = line->first.stream,
                                .context = line->first.context,
                                .site = line->first.site,
                                .family = line->first.family,
                                .shape = line->first.shape,
                                .stack = line->first.stack,
                                .scope = line->first.scope,
                                .thread = line->first.thread,
                                .serial = ++serial,
                                .kind = line->first.kind % HAS_REST,
                                .device = line->first.device,
                                .is_stack_likely = line->first.is_stack_likely,
                                .is_on_legacy_stream = line->first.is_on_legacy_stream};
    if (line->first.kind & HAS_REST)
        take_rest(work, line_at(++position));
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
