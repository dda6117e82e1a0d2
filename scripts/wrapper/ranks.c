/*
 * How the wrappers of a job agree on a run, and on which of them prints its report. They meet in a
 * hidden folder beside the traces: each leaves a file that says it is running, and renames it when
 * its rank has ended. The last one removes the folder.
 */
#include "scripts/wrapper/wrapper.h"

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

static bool has_been_reported(const struct wrapped_run *run)
{
    return exists(text_of(MEETING_FOLDER "/claim", run->folder, run->id));
}

static bool has_attended(const struct wrapped_run *run)
{
    return exists(meeting_path(run, MEETING_RUNNING)) || exists(meeting_path(run, "ended"));
}

/* A run without CUDA leaves nothing behind, but faster ranks may have moved past it already. */
static bool others_are_ahead(struct wrapped_run *run, unsigned repeat)
{
    choose_repeat(run, repeat + 1);

    bool are_ahead =
        exists(meeting_path(run, NULL)) && !has_attended(run) && !has_been_reported(run);

    choose_repeat(run, repeat);
    return are_ahead;
}

/* Traces come after their meeting starts, so traces with no meeting are those of a finished run. */
static bool is_over(struct wrapped_run *run, unsigned repeat)
{
    if (has_attended(run) || membership_was_restarted(&run->job, run->folder, run->id))
        return true;

    bool has_traces = trace_folder_any(run->folder, run->id, NULL, NULL);

    if (!exists(meeting_path(run, NULL)))
        return has_traces || others_are_ahead(run, repeat);
    return run->job.may_recur && has_been_reported(run);
}

/* One id can cover several runs: some launchers reuse it, and a rank's script may run us twice. */
void ranks_join(struct wrapped_run *run)
{
    for (unsigned repeat = 1; repeat <= MAX_JOB_REPEATS; repeat++) {
        choose_repeat(run, repeat);
        if (is_over(run, repeat))
            continue;

        char *folder = meeting_path(run, NULL);

        trace_make_folder(folder);
        free(folder);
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

/* Renaming the folder away first is what makes this wrapper the only one. */
static bool claim_and_clear(const char *path)
{
    char *claimed = text_of("%s.%d", path, (int)getpid()), *earlier = text_of("%s/claim", path);
    bool was_claimed = access(earlier, F_OK) == 0, is_ours = rename(path, claimed) == 0;
    DIR *folder = is_ours ? opendir(claimed) : NULL;

    for (struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    rmdir(claimed);
    free(claimed);
    free(earlier);
    return is_ours && !was_claimed;
}

bool ranks_leave(const struct wrapped_run *run, bool has_failed)
{
    char *folder = meeting_path(run, NULL), *running = meeting_path(run, MEETING_RUNNING);
    char *ended = meeting_path(run, "ended");
    uint64_t start = clock_now();
    bool reports = false;

    /* The program may have deleted the output folder, and the meeting with it. */
    if (rename(running, ended) != 0 && trace_make_folder(folder) == 0)
        create(meeting_path(run, "ended"));
    for (;; clock_sleep(20 * NS_PER_MS)) {
        struct census census = count(folder);
        uint64_t waited = clock_now() - start;

        if (!census.running && census.ended >= run->job.ranks) {
            reports = claim_and_clear(folder);
            break;
        }
        if (run->settings.quiet) {
            if (has_failed)
                create(text_of("%s/claim", folder));
            break;
        }
        /* The launcher kills the rest once this rank's status is out, so it cannot leave first. */
        if (has_failed && census.ended && waited > FAILED_PATIENCE_NS) {
            reports = create(text_of("%s/claim", folder));
            break;
        }
        if (!census.ended || (!has_failed && census.running))
            break;
        if (waited > ABSENT_PATIENCE_NS) {
            reports = exists(text_of("%s/ended-0", folder)) && create(text_of("%s/claim", folder));
            break;
        }
    }
    free(folder);
    free(running);
    free(ended);
    return reports;
}
