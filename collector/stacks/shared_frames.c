#include "collector/stacks/shared_frames.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/stacks/python.h"
#include "common/util/heat.h"

COLD static void read_frames(struct shared_frames *shared, uint64_t place)
{
    uint32_t frames[SHARED_DEPTH];
    bool is_fleeting;
    size_t depth = python_frames(frames, SHARED_DEPTH, &is_fleeting);

    shared->signature = 0;
    shared->owner = thread_id();
    shared->place = is_fleeting ? 0 : place;
    shared->depth = (uint32_t)depth;
    for (size_t i = 0; i < depth; i++)
        atomic_store_explicit(&shared->frames[i], frames[i], memory_order_release);
    shared->hash = hash_bytes(frames, depth * sizeof *frames, 0) | 1;
}

/* A reloaded module's code can take the old one's addresses, so the frames are reread at times. */
void shared_frames_begin(struct shared_frames *shared, uint32_t scope)
{
    enum { REREAD_PERIOD = 64 };
    uint64_t place = python_signature();

    if (shared->place != place || shared->owner != thread_id() || thread_sample(REREAD_PERIOD))
        read_frames(shared, place);
    atomic_store_explicit(&shared->scope, scope, memory_order_relaxed);
    atomic_store_explicit(&shared->signature, shared->hash, memory_order_release);
}

void shared_frames_end(struct shared_frames *shared)
{
    if (shared->signature && shared->owner == thread_id())
        shared->signature = 0;
}

size_t shared_frames_copy(const struct shared_frames *shared, uint32_t *ids, size_t capacity)
{
    uint64_t signature = shared->signature;
    size_t depth = signature ? shared->depth : 0;

    if (depth > capacity)
        depth = capacity;
    for (size_t i = 0; i < depth; i++)
        ids[i] = shared->frames[i];
    return shared->signature == signature ? depth : 0;
}
