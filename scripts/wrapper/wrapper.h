/*
 * `cuprof`: runs a program under the shim, or hands a command to the report tool. It is C and
 * links only the C library, because a shell would change the program's environment, cannot
 * forward signals faithfully, and cannot tell `exit 137` from a kill.
 */
#pragma once

#include "common/settings/membership.h"
#include "common/settings/settings.h"

#include <stdnoreturn.h>
#include <sys/types.h>
#include <time.h>

enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct wrapped_run {
    struct settings settings;
    struct membership job;
    char id[RUN_ID_SIZE];
    char *folder;
    char **command;
    char *ancestor; /* the nearest folder that existed at the start */
    struct timespec ancestor_changed;
    bool left_no_trace; /* known only to the wrapper that closes a job's meeting */
};

/* One line on standard error. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 2, 3))) noreturn void fail(int status, const char *format, ...);
__attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...);
void set_variable(const char *name, const char *value);

/* The absolute path of an installed part. Exits if it is missing. */
char *find_part(const char *installed, const char *built);
char *find_report_tool(void);

/* Checks each option and exports its variable. Returns the words from the program's name on. */
char **options_parse(char **words, struct settings *settings);
void options_print_help(void);

/* Sets the run's folder from its id. */
void folder_choose(struct wrapped_run *run);

/* Exits unless traces can be written there. */
void folder_check(struct wrapped_run *run);

/* Whether no trace can have been made, and then removed, since folder_check. */
bool folder_is_untouched(const struct wrapped_run *run);

/* A name for the shim that LD_PRELOAD can hold. */
char *preload_find_library(void);
void preload_export(const char *library);

/* Runs the command with the shim preloaded, and returns its wait status. Sets `program` first. */
int child_run(const struct wrapped_run *run, pid_t *program);
noreturn void child_end_like(int status);

/* Notes in the program's traces how it ended. */
void traces_note_ending(const struct wrapped_run *run, pid_t pid, int status);

/* The run's own id, unless a launcher below the wrapper has restarted its workers. */
void traces_name_last_attempt(const struct wrapped_run *run, char id[RUN_ID_SIZE]);

/* Sets the run's id and folder to those that the job's other wrappers choose. */
void ranks_join(struct wrapped_run *run);

/* Among the wrappers of one job, exactly one is told to print the report. */
bool ranks_leave(struct wrapped_run *run, bool has_failed);

/* Tells the traces and the other ranks of the end. Returns whether to call ending_report. */
bool ending_note(struct wrapped_run *run, pid_t pid, int status);

/* Prints the report, or why there is none. */
void ending_report(const struct wrapped_run *run, int status);

/* A process that ends a rank's run if its wrapper is killed. All zeros if none could start. */
struct standby {
    pid_t pid;
    pid_t *program; /* in memory that it shares */
};

struct standby standby_start(struct wrapped_run *run);
void standby_dismiss(const struct standby *standby);
