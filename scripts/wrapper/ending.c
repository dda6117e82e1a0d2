/* What follows the program's end: the report, or the reason why there is none. */
#include "scripts/wrapper/wrapper.h"

#include "common/trace/folder.h"
#include "common/util/proc.h"
#include "common/util/report_process.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In a process of its own, so that nothing in the report can change the exit status. */
static void print_report(const struct wrapped_run *run, const char *id)
{
    char *tool = find_report_tool();
    const char *words[] = {tool, "epilogue", run->folder, id, NULL};
    int error = report_process_run(words, environ, run->job.id[0]);

    if (error)
        say("cannot run %s: %s", tool, strerror(error));
    free(tool);
}

/* A daemon leaves its parent and its session, but keeps its environment. Returns 0 for none. */
static pid_t find_survivor(const struct wrapped_run *run)
{
    DIR *processes = opendir("/proc");
    pid_t found = 0;

    for (struct dirent *entry; processes && !found && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

        if (pid > 0 && proc_has_variable(pid, VARIABLE_RUN, run->id))
            found = pid;
    }
    if (processes)
        closedir(processes);
    return found;
}

static void explain_silence(const struct wrapped_run *run)
{
    pid_t survivor = find_survivor(run);

    if (survivor)
        say("no report yet: the program left process %d running, and its CUDA calls will be "
            "recorded in %s",
            (int)survivor, run->folder);
    else if (!run->job.id[0] && folder_is_untouched(run))
        say("no CUDA call was recorded, so there is no report");
    else
        say("there is no report: no CUDA call was recorded, or the trace was removed from %s",
            run->folder);
}

/* In a large job each rank reduces its own traces, so that the report only has to merge them. */
static void summarize_rank(const struct wrapped_run *run)
{
    char *tool = find_report_tool(), *pattern = text_of("rank%d-*" TRACE_SUFFIX, run->job.rank);
    DIR *folder = opendir(run->folder);

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (fnmatch(pattern, entry->d_name, 0) != 0)
            continue;

        char *path = text_of("%s/%s", run->folder, entry->d_name);

        report_process_run((const char *[]){tool, "summary", path, NULL}, environ, true);
        free(path);
    }
    if (folder)
        closedir(folder);
    free(pattern);
    free(tool);
}

bool ending_note(struct wrapped_run *run, pid_t pid, int status)
{
    traces_note_ending(run, pid, status);
    if (!run->job.id[0])
        return !run->settings.quiet;
    if (status == 0 && run->job.ranks > JOB_MOST_HELD)
        summarize_rank(run);

    bool is_chosen = ranks_leave(run, status != 0);

    /* The meeting made the folder, which stays only if it holds traces. */
    if (is_chosen && !run->settings.output)
        rmdir(run->folder);
    return is_chosen && !run->settings.quiet;
}

void ending_report(const struct wrapped_run *run, int status)
{
    char id[RUN_ID_SIZE];

    traces_name_last_attempt(run, id);
    if (!run->left_no_trace && trace_folder_any(run->folder, id, NULL, NULL))
        print_report(run, id);
    else if (status == 0 && isatty(STDERR_FILENO))
        explain_silence(run);
}
