#include "preload/light/inbox.h"

#include "common/arch/arch.h"

#include <stdatomic.h>

enum { FETCH_AHEAD = 2 };

static struct inbox_slot {
    _Atomic uint64_t filled; /* one more than the position, once the work is written */
    struct light_work work;
} slots[INBOX_SLOTS];

static struct {
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
} ends;

enum inbox_result inbox_put(const struct light_work *work)
{
    uint64_t taken = atomic_load_explicit(&ends.tail, memory_order_acquire);
    uint64_t position = atomic_load_explicit(&ends.head, memory_order_relaxed);

    do {
        if (position - taken >= INBOX_SLOTS)
            return INBOX_FULL;
    } while (!atomic_compare_exchange_weak_explicit(&ends.head, &position, position + 1,
                                                    memory_order_relaxed, memory_order_relaxed));

    struct inbox_slot *slot = &slots[position % INBOX_SLOTS];
    char *ahead = (char *)&slots[(position + FETCH_AHEAD) % INBOX_SLOTS];

    slot->work = *work;
    atomic_store_explicit(&slot->filled, position + 1, memory_order_release);
    /* The taker's processor had these lines last. */
    arch_prefetch_for_writing(ahead);
    arch_prefetch_for_writing(ahead + 64);
    return position - taken == INBOX_SLOTS / 4 ? INBOX_FILLING : INBOX_QUEUED;
}

bool inbox_take(struct light_work *work)
{
    uint64_t position = atomic_load_explicit(&ends.tail, memory_order_relaxed);
    const struct inbox_slot *slot = &slots[position % INBOX_SLOTS];

    if (atomic_load_explicit(&slot->filled, memory_order_acquire) != position + 1)
        return false;
    *work = slot->work;
    work->serial = (uint32_t)position + 1;
    atomic_store_explicit(&ends.tail, position + 1, memory_order_release);
    return true;
}
