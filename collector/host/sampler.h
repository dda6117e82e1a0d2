/*
 * A thread of cuprof's own that notes, every few milliseconds, what the program's first thread and
 * those that drive a GPU are doing. It never stops them or interrupts their system calls.
 */
#pragma once

#include <stdint.h>

/* Does nothing if it runs already, or the settings leave it out. It may start before the trace
 * opens. */
void sampler_start(void);
void sampler_stop(uint64_t patience_ns);

/* The calling thread drives a GPU. */
void sampler_watch(void);
void sampler_after_fork(void);
