/*
 * The process's one trace, its settings and its clock. Any thread may record; before
 * recorder_open and in a forked child, recording does nothing.
 */
#pragma once

#include "collector/recording/ticks.h"
#include "common/settings/membership.h"
#include "common/settings/settings.h"
#include "common/trace/writer.h"
#include "common/util/clock.h"

#define EXPORT __attribute__((visibility("default")))

struct profiled_process {
    uint64_t epoch_ns;
    struct settings settings;
    struct membership membership;
    char run_id[RUN_ID_SIZE];
    char *folder;
    bool is_wrapped;       /* the wrapper above us prints the report */
    bool is_named_program; /* the wrapper started this very process */
};

/* Read-only once recorder_open has returned. */
extern struct profiled_process process;

/* Notes the environment, folder and time that the program starts with. Opens nothing. */
void recorder_prepare(void);

bool recorder_open(bool simulated);
bool recorder_is_open(void);
void recorder_finish(int exit_status);
void recorder_after_fork(void);

static inline uint64_t recorder_now(void)
{
    return ticks_now() - process.epoch_ns;
}

bool recorder_write(const struct record *record);

/* Returns the definition's new id, or 0. Most callers want intern.h, which avoids repeats. */
uint32_t recorder_define(struct record *definition);

/* Never NULL: with no trace open, what is stored there goes nowhere. */
struct trace_progress *recorder_progress(void);
const char *recorder_path(void);
void recorder_drain(void);

/* A line on the program's standard error, now. */
__attribute__((format(printf, 1, 2))) void recorder_warn(const char *format, ...);

/* False once descriptor 2 is closed, or is some other file than the one we started with. */
bool recorder_has_stderr(void);

/* The folder of libcuprof.so joined with `name`; the caller frees it. */
char *recorder_installed_path(const char *name);

/* The path of cuprof-report, or NULL. One thread at a time. */
const char *recorder_report_tool(void);
