/* Whether a thread is blocked, and on what, as /proc shows it. For the sampler's thread. */
#pragma once

#include "common/arch/snapshot.h"
#include "common/trace/values.h"

struct blockage {
    enum host_state state;
    struct registers registers; /* of a blocked thread, without `fp` */
};

/* Returns a descriptor to pass on, or -1. */
int blocked_open(uint32_t thread);
bool blocked_read(int fd, struct blockage *out);

/* How often the thread has blocked so far, or 0 if that is not known. For the sampler's thread. */
uint64_t blocked_count(uint32_t thread);
