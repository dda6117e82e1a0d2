#include "collector/stacks/likely.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/stacks/loan.h"
#include "collector/stacks/python.h"

enum { SETS = 1 << 13, WAYS = 4 };

/* The key's upper half, and the value. */
static _Atomic uint64_t entries[SETS][WAYS];

/* Both signatures are hashes, so a sum keeps the three apart. */
uint64_t likely_place(const void *frame)
{
    return (uintptr_t)frame + python_signature() +
           (this_thread.borrowed ? this_thread.borrowed->signature : 0);
}

uint64_t likely_key(uint64_t place, uint64_t subject)
{
    const uint64_t parts[] = {place, subject};

    return hash_bytes(parts, sizeof parts, 0);
}

uint32_t likely_find(uint64_t key)
{
    for (size_t way = 0; way < WAYS; way++) {
        uint64_t entry = atomic_load_explicit(&entries[key % SETS][way], memory_order_acquire);

        if (entry >> 32 == key >> 32)
            return (uint32_t)entry;
    }
    return 0;
}

void likely_note(uint64_t key, uint32_t value)
{
    _Atomic uint64_t *set = entries[key % SETS];
    size_t way = 0;

    while (way < WAYS && set[way] && set[way] >> 32 != key >> 32)
        way++;

    _Atomic uint64_t *entry = &set[way < WAYS ? way : (key >> 32) % WAYS];

    /* A store would take the line from every other thread that launches here. */
    if (*entry != (key >> 32 << 32 | value))
        *entry = key >> 32 << 32 | value;
}
