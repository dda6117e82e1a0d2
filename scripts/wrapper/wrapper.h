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

enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct wrapped_run {
    struct settings settings;
    struct membership job;
    char id[RUN_ID_SIZE];
    char *folder;
    char **command;
};

/* One line on standard error, then exit. */
__attribute__((format(printf, 2, 3))) noreturn void fail(int status, const char *format, ...);
__attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...);
void set_variable(const char *name, const char *value);

/* The absolute path of an installed part. Exits if it is missing. */
char *find_part(const char *installed, const char *built);
char *find_report_tool(void);

/* Checks each option and exports its variable. Returns the words from the program's name on. */
char **options_parse(char **words, struct settings *settings);
void options_print_help(void);

/* Runs the command with the shim preloaded, and returns its wait status. */
int child_run(const struct wrapped_run *run, pid_t *pid);
noreturn void child_end_like(int status);

/* Notes in the program's traces how it ended. Returns whether the run left any trace. */
bool traces_note_ending(const struct wrapped_run *run, pid_t pid, int status);

/* Among the wrappers of one job, exactly one is told by ranks_leave to print the report. */
void ranks_join(const struct wrapped_run *run);
bool ranks_leave(const struct wrapped_run *run, bool has_failed);
