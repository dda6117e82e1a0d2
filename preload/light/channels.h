/*
 * Streams share a few channels to the GPU. An event holds its channel until the work before it has
 * ended, so it would delay other streams' work, for ever if that work waits for theirs. Where
 * channels may be shared, work is therefore timed only if the program itself has been seen to hold
 * the channel after it: by more work, an event or a wait on the same stream. Any thread.
 */
#pragma once

#include "preload/light/work.h"

#include <cuda.h>

void channels_note_new_stream(void);

bool channels_may_be_shared(void);

/* Tells a context's streams apart, though each thread has one under the same handle. Never 0. */
uint64_t channels_identity_of(CUstream stream);

/* Before all work. Returns whether an event may follow it. */
bool channels_note_work(const struct light_work *work, CUstream stream);

/* The program has recorded an event on this stream or waited for it, or else for all of them. */
void channels_note_hold(unsigned device, CUstream stream, bool is_for_all);
