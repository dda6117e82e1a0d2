/* What /proc tells of a process on this host. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_status {
    pid_t parent, group;
    bool has_terminal;
    uint64_t started_ticks;   /* since boot */
    uint64_t started_unix_ns; /* rounded down to a tick */
};

/* False if there is no such process, or only its zombie. */
bool proc_read_status(pid_t pid, struct proc_status *status);

/* Whether the process started with this variable at this value. */
bool proc_has_variable(pid_t pid, const char *name, const char *value);

/* Copies the argument that follows `option` on the process's command line, if there is one. */
bool proc_read_option(pid_t pid, const char *option, char *out, size_t size);
