#include "preload/hooks/quick_queries.h"

#include "collector/recording/hash.h"
#include "common/util/clock.h"
#include "preload/driver/contexts.h"
#include "preload/light/light.h"

#include <stdatomic.h>

enum { PLACE_BITS = 10, PLACES = 1 << PLACE_BITS };

#define QUICK_NS (2 * NS_PER_US)

/* What is pushed out is timed again. */
static _Atomic uint64_t known[PLACES];

static uint64_t key_of(const struct entry_point *entry, unsigned subjects, word first, word second,
                       word third)
{
    uint64_t key = hash_to_bits((uintptr_t)entry, 64) + first;

    key = subjects > 1 ? hash_to_bits(key, 64) + second : key;
    return subjects > 2 ? hash_to_bits(key, 64) + third : key;
}

bool quick_queries_has(const struct entry_point *entry, unsigned subjects, word first, word second,
                       word third)
{
    uint64_t key = key_of(entry, subjects, first, second, third);

    return atomic_load_explicit(&known[hash_to_bits(key, PLACE_BITS)], memory_order_relaxed) == key;
}

/*
 * Each context loads a kernel for itself, so there must be only one. Another interposer may call
 * back into the stub, and only a hook can tell that call apart.
 */
void quick_queries_note(const struct hooked_call *call, CUresult result, uint64_t duration_ns)
{
    const struct entry_point *entry = call->entry;

    if (!entry->subjects || result != CUDA_SUCCESS || duration_ns > QUICK_NS || !light_is_on() ||
        !contexts_is_only_one() || entry->next != entry->direct)
        return;

    uint64_t key =
        key_of(entry, entry->subjects, call_word(call, 2), call_word(call, 3), call_word(call, 4));

    atomic_store_explicit(&known[hash_to_bits(key, PLACE_BITS)], key, memory_order_relaxed);
}

void quick_queries_forget(void)
{
    for (size_t i = 0; i < PLACES; i++)
        if (known[i])
            known[i] = 0;
}
