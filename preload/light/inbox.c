#include "preload/light/inbox.h"

#include "common/arch/arch.h"
#include "common/util/heat.h"

#include <stdatomic.h>

enum { FETCH_AHEAD = 2 };

static struct inbox_slot {
    _Alignas(64) _Atomic uint64_t filled; /* one more than the position, once `work` is written */
    struct light_work work;
} slots[INBOX_SIZE];

static struct {
    _Alignas(64) _Atomic uint64_t head;
    _Alignas(64) _Atomic uint64_t tail;
} ends;

struct inbox_place inbox_claim(void)
{
    uint64_t taken = atomic_load_explicit(&ends.tail, memory_order_acquire);
    uint64_t position = atomic_load_explicit(&ends.head, memory_order_relaxed);

    do {
        if (SELDOM(position - taken >= INBOX_SIZE))
            return (struct inbox_place){0};
    } while (!atomic_compare_exchange_weak_explicit(&ends.head, &position, position + 1,
                                                    memory_order_relaxed, memory_order_relaxed));
    return (struct inbox_place){&slots[position % INBOX_SIZE].work, position, position + 1 - taken};
}

void inbox_post(struct inbox_place place)
{
    struct inbox_slot *later = &slots[(place.position + FETCH_AHEAD) % INBOX_SIZE];

    place.work->serial = (uint32_t)place.position + 1;
    atomic_store_explicit(&slots[place.position % INBOX_SIZE].filled, place.position + 1,
                          memory_order_release);
    arch_prefetch_for_writing(later);
    arch_prefetch_for_writing(&later->work.count);
}

bool inbox_take(struct light_work *work)
{
    uint64_t position = atomic_load_explicit(&ends.tail, memory_order_relaxed);
    const struct inbox_slot *slot = &slots[position % INBOX_SIZE];

    if (atomic_load_explicit(&slot->filled, memory_order_acquire) != position + 1)
        return false;
    *work = slot->work;
    atomic_store_explicit(&ends.tail, position + 1, memory_order_release);
    return true;
}

/* In proportion to what has come so far, so that a quiet program gets no memory it will not use. */
void inbox_prepare(void)
{
    enum { LEAD = 16, SMALLEST_PAGE = 4096 };
    static uint64_t prepared;

    for (; prepared < INBOX_SIZE && prepared < LEAD * ends.tail;
         prepared += SMALLEST_PAGE / sizeof *slots)
        atomic_compare_exchange_strong(&slots[prepared].filled, &(uint64_t){0}, 0);
}
