/*
 * A lock for sections of a few dozen instructions. It costs one atomic operation where a mutex
 * costs two, because nobody is woken: a waiter spins briefly, then sleeps between tries. Zero is
 * open.
 */
#pragma once

#include "common/util/clock.h"

#include <stdatomic.h>

struct latch {
    atomic_uint is_held;
};

static inline void latch_take(struct latch *latch)
{
    enum { SPINS = 2000, NAP_NS = 20000 };

    for (unsigned spins = 0; atomic_exchange_explicit(&latch->is_held, 1, memory_order_acquire);)
        while (atomic_load_explicit(&latch->is_held, memory_order_relaxed))
            if (++spins > SPINS)
                clock_sleep(NAP_NS);
}

static inline void latch_release(struct latch *latch)
{
    atomic_store_explicit(&latch->is_held, 0, memory_order_release);
}
