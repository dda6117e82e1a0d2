/*
 * What a source of samples offers to the collector. Each defines one of these in its own file, and
 * has a row in sample_sources.def. It sets its own MEASURED_ bit once it works, and otherwise
 * writes the note that its row names.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A source has the first three functions, or the last four. */
struct sample_source {
    /*
     * One that is polled. `start` is called once, after cuInit and CUPTI's start. If that returns
     * true, the flusher calls `poll`, if there is one, ten times a second, at cuprof_flush and
     * before an exec, and in the end `stop`, while CUDA still works. Neither may need the loader.
     */
    bool (*start)(void);
    void (*poll)(void);
    void (*stop)(void);

    /*
     * One with a thread of its own, which may run before the first CUDA call. `prepare` is called
     * on the first thread as the library loads. Until CUDA starts, the thread is stopped whenever
     * the program needs to have only one, so the next two may come many times and in any order.
     * `stop_thread` must not allocate. `after_fork` forgets the parent's thread.
     */
    void (*prepare)(void);
    void (*start_thread)(void);
    void (*stop_thread)(uint64_t patience_ns);
    void (*after_fork)(void);
};

#define SAMPLE_SOURCE(name, ...) extern const struct sample_source name##_source;
#include "common/trace/sample_sources.def"
