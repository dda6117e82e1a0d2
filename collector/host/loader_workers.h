/*
 * While the program waits for a PyTorch DataLoader, its worker processes are sampled too, one at
 * each look. Their memory is read from here, so they run no code of cuprof's for it, get no signal
 * and make no file. For the sampler's thread.
 */
#pragma once

#include "collector/host/watched.h"

/* After these threads have been sampled. */
void loader_workers_sample(const struct watched *threads, size_t count, uint64_t elapsed_ns);

/* Whether this thread of the process's own is a worker's, which its parent samples. */
bool loader_workers_include(const struct watched *thread);
