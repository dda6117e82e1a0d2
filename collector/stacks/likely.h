/*
 * The stack that a call most likely has, at a fraction of the cost of taking it. Calls are taken to
 * be alike if they have the same Python frames, native depth and kernel. That suits calls that a
 * script makes through its packages, whose native frames are many and seldom differ. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Where the calling thread is, in one word. `frame` is the hook's. */
uint64_t likely_place(const void *frame);

/* What was kept of an earlier call with this key. Both are 0 if nothing was, or it is forgotten. */
struct likely_call {
    uint64_t key;
    uint32_t stack;
    uint32_t note; /* the keeper's own */
};

/* The call in progress. With `must_read`, nothing is assumed about its Python frames. */
struct likely_call likely_find_tensor(const void *frame, bool must_read);
struct likely_call likely_find_launch(const void *frame, const void *kernel, bool must_read);

/* `key` is a hash. */
struct likely_call likely_find(uint64_t key);
void likely_keep(struct likely_call call);
