#include "collector/stacks/likely.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/recording/trail.h"
#include "collector/stacks/loan.h"
#include "collector/stacks/python.h"

enum { SETS = 1 << 13, WAYS = 4 };

/* The key's upper half, and the value. */
static _Atomic uint64_t entries[SETS][WAYS];

/* Both signatures are hashes, so a sum keeps the three apart. */
static uint64_t place_with(const void *frame, uint64_t script)
{
    return (uintptr_t)frame + script + (this_thread.borrowed ? this_thread.borrowed->signature : 0);
}

uint64_t likely_place(const void *frame)
{
    return place_with(frame, python_signature());
}

/* A guess that the script has not moved holds only if it gives the call that the trail expects. */
static struct likely_call follow(const void *frame, uint64_t subject, bool may_guess)
{
    uint64_t place = place_with(frame, this_thread.last_script);
    void *note = may_guess ? trail_expect(place + subject) : NULL;

    if (!note) {
        this_thread.last_script = python_signature();
        place = place_with(frame, this_thread.last_script);
        note = trail_follow(place + subject);
    }
    return (struct likely_call){place, place + subject, note};
}

/* A thread with no Python frames is most unlikely to gain some at the same native depth. */
struct likely_call likely_follow_tensor(const void *frame)
{
    this_thread.has_new_tensor = true;
    return follow(frame, 0, !this_thread.last_script);
}

/* An operator allocates its result and then launches, all within one call from Python. */
struct likely_call likely_follow_launch(const void *frame, uint64_t kernel)
{
    bool may_guess = this_thread.has_new_tensor || !this_thread.last_script;

    this_thread.has_new_tensor = false;
    return follow(frame, kernel, may_guess);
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
