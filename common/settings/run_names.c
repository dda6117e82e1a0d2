/* The half of membership.h that names runs and their files. */
#include "common/settings/membership.h"
#include "common/trace/folder.h"
#include "common/util/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Allows for other hosts' clocks, and for ranks that start a little apart. */
#define BETWEEN_JOBS_NS (3 * NS_PER_S)
/* Linux rounds a process's start down to this. */
#define TICK_NS (10 * NS_PER_MS)

#define RESTART_MARK "-restart"

static bool is_earlier_self(const struct trace_header *header, void *context)
{
    const struct membership *job = context;

    return header->identity.rank == job->rank &&
           header->identity.started_unix_ns < job->rank_started_unix_ns && !trace_is_alive(header);
}

static bool is_contemporary(const struct trace_header *header, void *context)
{
    const struct membership *job = context;

    return since(trace_last_seen_unix_ns(header), job->rank_started_unix_ns) < BETWEEN_JOBS_NS;
}

/* The ranks of one attempt start together, long before any of them can fail in CUDA. */
static bool is_of_earlier_attempt(const struct trace_header *header, void *context)
{
    const struct membership *job = context;
    bool has_failed = !header->progress.finished || header->progress.ending_code;

    return (header->progress.restarts < job->restarts || has_failed) &&
           trace_last_seen_unix_ns(header) < job->rank_started_unix_ns + TICK_NS &&
           !trace_is_alive(header);
}

bool membership_was_restarted(const struct membership *job, const char *folder, const char *run)
{
    struct membership self = *job;

    return job->is_restartable && trace_folder_any(folder, run, is_of_earlier_attempt, &self);
}

/* Preloaded ranks have no wrappers to meet, so the traces must tell. */
static bool is_over(struct membership job, const char *start, const char *run)
{
    const char *folder = getenv("CUPROF_OUTPUT");
    char name[160], *whole = NULL;

    if (!folder || !*folder) {
        membership_name_folder(&job, run, "", name, sizeof name);
        folder = name;
    }
    if (start && folder[0] != '/' && asprintf(&whole, "%s/%s", start, folder) < 0)
        return false;
    folder = whole ? whole : folder;

    bool has_ended = trace_folder_any(folder, run, NULL, NULL) &&
                     (!trace_folder_any(folder, run, is_contemporary, &job) ||
                      trace_folder_any(folder, run, is_earlier_self, &job) ||
                      membership_was_restarted(&job, folder, run));

    free(whole);
    return has_ended;
}

void membership_name_repeat(const struct membership *job, unsigned repeat, char run[RUN_ID_SIZE])
{
    if (repeat > 1)
        snprintf(run, RUN_ID_SIZE, "%s-%u", job->id, repeat);
    else
        memcpy(run, job->id, RUN_ID_SIZE);
}

void membership_name_restart(char run[RUN_ID_SIZE], unsigned restarts)
{
    size_t length = strlen(run);

    if (restarts)
        snprintf(run + length, RUN_ID_SIZE - length, RESTART_MARK "%u", restarts);
}

void membership_name_run(const struct membership *job, const char *start, char run[RUN_ID_SIZE])
{
    time_t now = time(NULL);
    struct tm local;
    char date[32] = "";

    if (job->id[0]) {
        unsigned repeat = 1;

        do
            membership_name_repeat(job, repeat, run);
        while (job->may_recur && repeat++ < MAX_JOB_REPEATS && is_over(*job, start, run));
        return;
    }
    if (localtime_r(&now, &local))
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", &local);
    snprintf(run, RUN_ID_SIZE, "%s-%d", date, (int)getpid());
}

uint32_t membership_namer_of(const char *run)
{
    const char *mark = strstr(run, RESTART_MARK);
    size_t length = mark ? (size_t)(mark - run) : strlen(run);
    const char *dash = memrchr(run, '-', length);

    return dash && strspn(run, "0123456789-") >= length ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
}

void membership_name_folder(const struct membership *job, const char *run, const char *program,
                            char *out, size_t size)
{
    char name[48];

    membership_safe_name(program, name, sizeof name);
    if (job->id[0])
        snprintf(out, size, "cuprof-%s", run);
    else
        snprintf(out, size, "cuprof-%s-%s", name, run);
}

void membership_safe_name(const char *path, char *out, size_t size)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const char *slash = strrchr(path, '/');

    snprintf(out, size, "%s", slash ? slash + 1 : path);
    for (char *c = out; *c; c++)
        if (!strchr(safe, *c) || (c == out && (*c == '.' || *c == '-')))
            *c = '_';
}
