/*
 * The options of a run. One table serves the wrapper's flags, its help, and the CUPROF_* variables
 * that carry them into the profiled process.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set by the wrapper for the processes below it; not options. */
#define VARIABLE_RUN "CUPROF_INTERNAL_RUN"
#define VARIABLE_STARTED "CUPROF_INTERNAL_STARTED"

enum pool_fill { FILL_NONE, FILL_ZERO, FILL_POISON };

/* Strings point into the environment or the command line. */
struct settings {
    const char *output;
    unsigned level;
    bool deep;
    bool light;
    bool quiet;
    bool skips_host;
    unsigned pooled; /* one bit per enum memory_kind */
    bool has_pool_limit;
    uint64_t pool_limit;
    double pool_share; /* of the GPU's memory; 0 when pool_limit counts */
    enum pool_fill pool_fill;
    uint64_t max_size, keep;
    bool whole_graphs;
    uint64_t delay_ns;
    uint64_t duration_ns;
    bool paused;
    const char *range;
    unsigned sample_period_log2;
    const char *cupti;
    const char *libunwind;
    const char *nvml;
};

struct setting {
    const char *option;
    char letter;
    const char *variable;
    const char *argument; /* NULL for a switch */
    const char *help;
    const char *expected;
    bool (*parse)(struct settings *settings, const char *text);
    bool names_library; /* it is about this machine, so `doctor` heeds it too */
    bool is_list;       /* each use of the option adds a line to the variable */
};

/* Ends with a row of zeros. */
extern const struct setting setting_table[];

struct settings settings_defaults(void);

/* Applies every good variable. Returns false, and describes the bad ones, if there were any. */
bool settings_read_environment(struct settings *settings, char *problem, size_t size);
