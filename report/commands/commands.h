/* The report tool's commands, and the command-line handling that they share. */
#pragma once

#include "report/runs/run.h"
#include "report/util/escape.h"

#include <getopt.h>
#include <stdnoreturn.h>

enum { EXIT_GATE_FAILED = 1, EXIT_BAD_INPUT = 2 };

/* Each takes its own name as argv[0], and returns the exit status. */
int command_report(int argc, char **argv);
int command_epilogue(int argc, char **argv);
int command_summary(int argc, char **argv);
int command_events(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_export(int argc, char **argv);
int command_pack(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_digest(int argc, char **argv);

/* Prints the text report of a run that has been read, as the variables ask, on standard error. */
void report_print_final(struct run *run);

/* Options that choose processes and a part of the run. */
enum {
    OPTION_RANK = 256,
    OPTION_PID,
    OPTION_FROM,
    OPTION_TO,
    OPTION_RANGE,
    OPTION_STEPS,
    OPTION_RUN,
    OPTION_MINE,
    OPTION_FIRST_FREE
};

#define RUN_OPTION                                                                                 \
    {                                                                                              \
        "run", required_argument, NULL, OPTION_RUN                                                 \
    }
#define PROCESS_OPTIONS                                                                            \
    RUN_OPTION, {"rank", required_argument, NULL, OPTION_RANK},                                    \
    {                                                                                              \
        "pid", required_argument, NULL, OPTION_PID                                                 \
    }
#define CUT_OPTIONS                                                                                \
    {"from", required_argument, NULL, OPTION_FROM}, {"to", required_argument, NULL, OPTION_TO},    \
    {                                                                                              \
        "range", required_argument, NULL, OPTION_RANGE                                             \
    }
#define STEPS_OPTION                                                                               \
    {                                                                                              \
        "steps", no_argument, NULL, OPTION_STEPS                                                   \
    }
#define MINE_OPTION                                                                                \
    {                                                                                              \
        "mine", required_argument, NULL, OPTION_MINE                                               \
    }
#define LAST_OPTIONS                                                                               \
    {"help", no_argument, NULL, 'h'},                                                              \
    {                                                                                              \
        0                                                                                          \
    }

#define RUN_HELP                                                                                   \
    "      --run ID             of a folder's runs, this one or all; by default the newest\n"
#define PROCESS_HELP RUN_HELP "      --rank N, --pid N    only this process\n"
#define CUT_HELP                                                                                   \
    "      --from T, --to T     only this stretch, such as --from 2s --to 2.5s\n"                  \
    "      --range NAME         only while this NVTX range is open\n"
#define MINE_HELP                                                                                  \
    "      --mine PATTERN       count this package, folder or library as your own code\n"
#define STEPS_HELP "      --steps              only the steady steps of the main loop\n"

struct command_line {
    int argc;
    char **argv;
    const char *letters; /* as for getopt */
    const struct option *options;
    const char *help;
    struct run_options run;
};

/* The next option that is the command's own, or -1. Handles help, mistakes and the shared ones. */
int command_next(struct command_line *line);

__attribute__((format(printf, 1, 2))) noreturn void usage_error(const char *format, ...);
size_t command_parse_top(const char *text);

/* The position of `text` in a NULL-ended list. A usage error names `option` and the choices. */
int command_parse_word(const char *option, const char *text, const char *const *words);

/* Finds the traces that the remaining arguments name. */
bool command_find(const struct command_line *line, struct run *run);
