/* Runs every row of sample_sources.def. `struct sample_source` says when, and on which thread. */
#pragma once

#include <stdint.h>

/* The sources that are polled. One thread at a time. */
void sample_sources_start(void);
void sample_sources_poll(void);
void sample_sources_stop(void);

/* Stops those that need CUPTI, which is about to be left to the program. */
void sample_sources_leave_cupti(void);

/* The sources that have a thread. */
void sample_sources_prepare(void);
void sample_sources_start_threads(void);
void sample_sources_stop_threads(uint64_t patience_ns);
void sample_sources_after_fork(void);
