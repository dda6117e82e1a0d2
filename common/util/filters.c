#include "common/util/filters.h"

#include "common/util/filter_trial.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OWN_STATUS "/proc/thread-self/status"

/* Filters are never removed, so a thread with no more than `known_count` has no others. */
static atomic_uint known_count;
static _Atomic syscall_set fatal_calls;

struct task_status {
    unsigned filters, threads;
};

static void read_number(const char *line, const char *label, unsigned *out)
{
    if (strncmp(line, label, strlen(label)) == 0)
        *out = (unsigned)strtoul(line + strlen(label), NULL, 10);
}

/* Before Linux 5.9 all filters count as one. The calls are raw, so that none is a cancellation
 * point. */
static bool read_status(const char *path, struct task_status *out)
{
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC, 0);
    char text[512], line[32];
    unsigned mode = 0;
    size_t length = 0;
    long size;

    *out = (struct task_status){0};
    if (fd < 0)
        return false;
    while ((size = syscall(SYS_read, fd, text, sizeof text)) > 0) {
        for (long i = 0; i < size; i++) {
            if (text[i] != '\n') {
                line[length] = text[i];
                length += length < sizeof line - 1;
                continue;
            }
            line[length] = '\0';
            length = 0;
            read_number(line, "Threads:", &out->threads);
            read_number(line, "Seccomp:", &mode);
            read_number(line, "Seccomp_filters:", &out->filters);
        }
    }
    syscall(SYS_close, fd);
    out->filters += mode && !out->filters;
    return size == 0;
}

static size_t row_of(long number)
{
    size_t row = 0;

    while (row < FILTER_CALLS && filter_calls[row].number != number)
        row++;
    return row;
}

static bool is_fatal(long number)
{
    return fatal_calls >> row_of(number) & 1;
}

/* The count is UINT_MAX if it cannot be learned. */
static struct task_status own_status(void)
{
    struct task_status status = {UINT_MAX};

    if (is_fatal(SYS_openat) || read_status(OWN_STATUS, &status))
        return status;

    /* There is no /proc, or no descriptor left. */
    bool has_none = !is_fatal(SYS_prctl) && prctl(PR_GET_SECCOMP, 0, 0, 0, 0) <= 0;

    return (struct task_status){has_none ? 0 : UINT_MAX};
}

static void publish(void)
{
    char text[32];

    snprintf(text, sizeof text, "%u:%x", (unsigned)known_count, (unsigned)fatal_calls);
    setenv(VARIABLE_FILTERS, text, 1);
}

static void try_under(unsigned count)
{
    fatal_calls |= filter_trial_fatal();
    known_count = count;
    publish();
}

void filters_try(void)
{
    unsigned count = own_status().filters;

    if (count && count != UINT_MAX)
        try_under(count);
    else
        unsetenv(VARIABLE_FILTERS);
}

/*
 * The trial's own fork must not be what kills. It is safe if the parent, which forked, has the same
 * filters, and in a container's first process, which has no parent and a container's usual filter.
 */
static bool may_fork(unsigned count)
{
    struct task_status parent;
    pid_t pid = getppid();
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/status", (int)pid);
    return !is_fatal(SYS_clone) &&
           (!pid || (read_status(path, &parent) && parent.filters == count));
}

void filters_inherit(void)
{
    const char *text = getenv(VARIABLE_FILTERS);
    unsigned count = own_status().filters;
    char *end;

    if (!count || count == UINT_MAX)
        return;
    if (text) {
        known_count = (unsigned)strtoul(text, &end, 10);
        fatal_calls = *end == ':' ? (syscall_set)strtoul(end + 1, NULL, 16) : ALL_FILTER_CALLS;
    }
    if (count > known_count && may_fork(count))
        try_under(count);
}

bool filters_allow(long number)
{
    size_t row = row_of(number);
    int saved = errno;
    bool is_allowed = row < FILTER_CALLS && !is_fatal(number) &&
                      (filter_calls[row].is_common || own_status().filters <= known_count);

    errno = saved;
    return is_allowed;
}

/* setenv is safe only beside cuprof's own threads. A program that goes on to exec has no others. */
static void publish_if_alone(const struct task_status *status, unsigned own_threads)
{
    if (status->threads == 1 + own_threads)
        publish();
}

void filters_add(syscall_set fatal, unsigned own_threads)
{
    struct task_status status = own_status();

    fatal_calls |= fatal;
    known_count++;
    publish_if_alone(&status, own_threads);
}

/* The calls stay out of use, since another thread may have added a filter meanwhile. */
void filters_take_back(unsigned own_threads)
{
    struct task_status status = own_status();

    known_count--;
    publish_if_alone(&status, own_threads);
}
