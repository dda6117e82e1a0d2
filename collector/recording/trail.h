/*
 * What a thread has worked out about the calls that it repeats, in one cache line for each. A line
 * links to the one that followed it last time, and that is fetched ahead. A loop therefore seldom
 * waits for memory, as it would at each look into a hash table. Any thread, for itself.
 */
#pragma once

#include <stdint.h>

enum { TRAIL_NOTE_SIZE = 48 };

/* The key's note, or NULL. It is valid until the thread's next trail_add. No key is 0. */
void *trail_follow(uint64_t key);

/* The same, but only for a key that has lately come right after the one that was followed last. */
void *trail_expect(uint64_t key);

/*
 * A note of zeros, for a key that trail_follow has just missed. NULL until the thread has asked
 * often enough to repay the memory. When the trail is full, it starts again.
 */
void *trail_add(uint64_t key);
