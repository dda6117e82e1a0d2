/*
 * How the wrappers of a job agree on a run, and on which of them prints its report. They meet in a
 * hidden folder beside the traces: each leaves a file that says it is running, and renames it when
 * its rank has ended. The last one removes the folder.
 *
 * One id can cover several runs: some launchers reuse it, and a rank's script may run us several
 * times. A run without CUDA leaves nothing behind, so no wrapper can count the runs before its own.
 * The first to arrive therefore picks the number, and the others join the oldest meeting that they
 * have not attended. Opening and closing a meeting take the job's lock. Joining one needs none,
 * since it is not closed before everyone has come.
 */
#include "scripts/wrapper/wrapper.h"

#include "common/settings/units.h"
#include "common/trace/file.h"
#include "common/trace/folder.h"
#include "common/util/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For ranks that have not shown up: they start late, or do not share this file system. */
#define ABSENT_PATIENCE_NS (3 * NS_PER_S)
/* After a failure, for the others to fail too. */
#define FAILED_PATIENCE_NS (500 * NS_PER_MS)
/* For a lock whose holder may have been killed. */
#define LOCK_PATIENCE_NS (3 * NS_PER_S)
#define POLL_NS (20 * NS_PER_MS)

struct census {
    unsigned running, ended;
};

static char *meeting_path(const struct wrapped_run *run, const char *state)
{
    if (!state)
        return text_of(MEETING_FOLDER, run->folder, run->id);
    return text_of(MEETING_FOLDER "/%s-%d", run->folder, run->id, state, run->job.rank);
}

static bool create(char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    free(path);
    return fd >= 0 && close(fd) == 0;
}

static bool exists(char *path)
{
    bool found = access(path, F_OK) == 0;

    free(path);
    return found;
}

static void choose_repeat(struct wrapped_run *run, unsigned repeat)
{
    membership_name_repeat(&run->job, repeat, run->id);
    folder_choose(run);
}

/* The folder that has an entry for each repeat: its meeting under -o, and else its own folder. */
static const char *shared_folder(const struct wrapped_run *run)
{
    return run->settings.output ? run->folder : ".";
}

static char *lock_path(const struct wrapped_run *run)
{
    return text_of("%s/.%s.lock", shared_folder(run), run->job.id);
}

static void unlock(const struct wrapped_run *run)
{
    char *path = lock_path(run);

    unlink(path);
    free(path);
}

/* Returns false, and holds no lock, as soon as another wrapper has done the work. */
static bool lock_unless(struct wrapped_run *run, bool (*is_done)(struct wrapped_run *))
{
    for (uint64_t start = clock_now();; clock_sleep(POLL_NS)) {
        if (is_done(run))
            return false;
        if (create(lock_path(run)) || errno != EEXIST || clock_now() - start > LOCK_PATIENCE_NS)
            break;
    }
    if (!is_done(run))
        return true;
    unlock(run);
    return false;
}

/* The highest that has an entry there, or else the first. */
static unsigned last_repeat(const struct wrapped_run *run)
{
    char first[160];
    DIR *folder = opendir(shared_folder(run));
    unsigned last = 1;

    if (run->settings.output)
        snprintf(first, sizeof first, ".%s", run->job.id);
    else
        membership_name_folder(&run->job, run->job.id, "", first, sizeof first);

    size_t length = strlen(first);

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t repeat;

        if (strncmp(entry->d_name, first, length) == 0 && entry->d_name[length] == '-' &&
            units_parse_count(entry->d_name + length + 1, &repeat) && repeat > last &&
            repeat <= MAX_JOB_REPEATS)
            last = (unsigned)repeat;
    }
    if (folder)
        closedir(folder);
    return last;
}

static bool has_been_reported(const struct wrapped_run *run)
{
    return exists(text_of(MEETING_FOLDER "/claim", run->folder, run->id));
}

static bool has_attended(const struct wrapped_run *run)
{
    return exists(meeting_path(run, MEETING_RUNNING)) || exists(meeting_path(run, "ended"));
}

/* Attendance is asked first, or a meeting that closes in between would pass for a new one. */
static bool is_open(const struct wrapped_run *run)
{
    return !has_attended(run) && exists(meeting_path(run, NULL)) &&
           !(run->job.may_recur && has_been_reported(run)) &&
           !membership_was_restarted(&run->job, run->folder, run->id);
}

static bool choose_first_open(struct wrapped_run *run)
{
    for (unsigned repeat = 1, last = last_repeat(run); repeat <= last; repeat++) {
        choose_repeat(run, repeat);
        if (is_open(run))
            return true;
    }
    return false;
}

/* One look can miss a meeting that opens meanwhile, and yet see the one after it. */
static bool choose_oldest_open(struct wrapped_run *run)
{
    return choose_first_open(run) ? choose_first_open(run) : false;
}

static bool is_taken(const struct wrapped_run *run)
{
    return exists(meeting_path(run, NULL)) || trace_folder_any(run->folder, run->id, NULL, NULL);
}

/* The last run's wrapper may just be removing the empty folder that the meeting goes into. */
static void make_meeting(const struct wrapped_run *run)
{
    char *path = meeting_path(run, NULL);

    if (trace_make_folder(path) == ENOENT)
        trace_make_folder(path);
    free(path);
}

/* It comes after all that are there. One is open only if a stale lock has let two wrappers in. */
static void open_meeting(struct wrapped_run *run)
{
    unsigned repeat = last_repeat(run);

    do
        choose_repeat(run, repeat);
    while (is_taken(run) && !is_open(run) && repeat++ < MAX_JOB_REPEATS);
    make_meeting(run);
}

void ranks_join(struct wrapped_run *run)
{
    choose_repeat(run, 1);
    if (run->settings.output)
        trace_make_folder(run->folder);
    /* A rank's script may run several of us at once, and each then gets a meeting of its own. */
    for (unsigned tries = 0; tries < MAX_JOB_REPEATS; tries++) {
        if (lock_unless(run, choose_oldest_open)) {
            open_meeting(run);
            unlock(run);
        }
        if (create(meeting_path(run, MEETING_RUNNING)) || errno != EEXIST)
            break;
    }
    folder_check(run);
}

static struct census count(const char *path)
{
    struct census census = {0};
    DIR *folder = opendir(path);

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        census.running += entry->d_name[0] == 'r';
        census.ended += entry->d_name[0] == 'e';
    }
    if (folder)
        closedir(folder);
    return census;
}

/* The next run's meeting may have the same name, but this rank has not ended in that one. */
static bool is_closed(struct wrapped_run *run)
{
    return !exists(meeting_path(run, "ended"));
}

static bool is_claimed(struct wrapped_run *run)
{
    return is_closed(run) || has_been_reported(run);
}

/* Takes the report while the meeting stays. Returns whether this wrapper is the first to. */
static bool claim(struct wrapped_run *run)
{
    if (!lock_unless(run, is_claimed))
        return false;

    bool is_first = create(text_of(MEETING_FOLDER "/claim", run->folder, run->id));

    unlock(run);
    return is_first;
}

static void remove_folder(const char *path)
{
    DIR *folder = opendir(path);

    for (struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    rmdir(path);
}

/* The folder is renamed first, so that nobody sees it half empty. Returns as claim does. */
static bool close_meeting(struct wrapped_run *run, const char *path)
{
    /* Afterwards the id of a run with no trace is free, and the next run's traces may bear it. */
    run->left_no_trace = !trace_folder_any(run->folder, run->id, NULL, NULL);
    if (!lock_unless(run, is_closed))
        return false;

    char *closed = text_of("%s.%d", path, (int)getpid());
    bool was_claimed = has_been_reported(run), is_ours = rename(path, closed) == 0;

    unlock(run);
    if (is_ours)
        remove_folder(closed);
    free(closed);
    return is_ours && !was_claimed;
}

bool ranks_leave(struct wrapped_run *run, bool has_failed)
{
    char *folder = meeting_path(run, NULL), *running = meeting_path(run, MEETING_RUNNING);
    char *ended = meeting_path(run, "ended");
    uint64_t start = clock_now();
    bool reports = false;

    /* The program may have deleted the output folder, and the meeting with it. */
    if (rename(running, ended) != 0 && trace_make_folder(folder) == 0)
        create(meeting_path(run, "ended"));
    for (; !is_closed(run); clock_sleep(POLL_NS)) {
        struct census census = count(folder);
        uint64_t waited = clock_now() - start;

        if (!census.running && census.ended >= run->job.ranks) {
            reports = close_meeting(run, folder);
            break;
        }
        if (run->settings.quiet) {
            if (has_failed)
                claim(run);
            break;
        }
        /* The launcher kills the rest once this rank's status is out, so it cannot leave first. */
        if (has_failed && waited > FAILED_PATIENCE_NS) {
            reports = claim(run);
            break;
        }
        if (!has_failed && census.running)
            break;
        if (waited > ABSENT_PATIENCE_NS) {
            reports = exists(text_of("%s/ended-0", folder)) && claim(run);
            break;
        }
    }
    free(folder);
    free(running);
    free(ended);
    return reports;
}
