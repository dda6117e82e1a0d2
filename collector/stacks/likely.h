/*
 * The stack that a call most likely has, at a fraction of the cost of taking it. Calls are taken to
 * be alike if they have the same Python frames, native depth and subject. Any thread.
 */
#pragma once

#include <stdint.h>

/* Where the calling thread is, in one word. `frame` is the hook's. */
uint64_t likely_place(const void *frame);

/* `subject` tells apart the calls made from one place, such as by kernel. */
uint64_t likely_key(uint64_t place, uint64_t subject);

/* 0 if no such call has been noted, or it has been forgotten. */
uint32_t likely_find(uint64_t key);
void likely_note(uint64_t key, uint32_t value);
