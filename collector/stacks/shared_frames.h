/*
 * A thread's Python frames and NVTX range, shared with the threads that work for it while it waits.
 * Such a thread points `this_thread.shared_frames` at them. Any thread.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { SHARED_DEPTH = 32 };

struct shared_frames {
    _Atomic uint64_t signature; /* the hash, or 0 while nothing is shared */
    _Atomic uint64_t hash;      /* of the frames */
    _Atomic uint64_t place;     /* where they were read; they are kept while that stays the same */
    _Atomic uint32_t owner, scope, depth, frames[SHARED_DEPTH];
};

/* These two are the owner's. The second does nothing for another thread. */
void shared_frames_begin(struct shared_frames *shared, uint32_t scope);
void shared_frames_end(struct shared_frames *shared);

size_t shared_frames_copy(const struct shared_frames *shared, uint32_t *ids, size_t capacity);

static inline uint32_t shared_frames_scope(const struct shared_frames *shared)
{
    return shared && shared->signature ? shared->scope : 0;
}
