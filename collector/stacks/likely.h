/*
 * The stack that a call most likely has, at a fraction of the cost of taking it. Calls are taken to
 * be alike if they have the same Python frames, native depth and subject. That suits calls that a
 * script makes through its packages, whose native frames are many and seldom differ. Any thread.
 */
#pragma once

#include <stdint.h>

/* Where the calling thread is, in one word. `frame` is the hook's. */
uint64_t likely_place(const void *frame);

/* A call's place, its key on the trail, and its note there if it has one. */
struct likely_call {
    uint64_t place, key;
    void *note;
};

/* These follow the trail. `kernel` is a hash of whatever tells launches from one place apart. */
struct likely_call likely_follow_tensor(const void *frame);
struct likely_call likely_follow_launch(const void *frame, uint64_t kernel);

/* `subject` tells apart the calls made from one place, such as by kernel. */
uint64_t likely_key(uint64_t place, uint64_t subject);

/* 0 if no such call has been noted, or it has been forgotten. */
uint32_t likely_find(uint64_t key);
void likely_note(uint64_t key, uint32_t value);
