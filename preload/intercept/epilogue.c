#include "preload/intercept/epilogue.h"

#include "collector/recording/recorder.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static char *find_tool(void)
{
    char *installed = recorder_installed_path("cuprof/cuprof-report");

    if (installed && access(installed, X_OK) == 0)
        return installed;
    free(installed);
    return recorder_installed_path("cuprof-report");
}

/* The program's preloads and libraries are not meant for our tool. */
static char **tool_environment(void)
{
    size_t count = 0, kept = 0;

    while (environ && environ[count])
        count++;

    char **variables = calloc(count + 1, sizeof *variables);

    for (size_t i = 0; variables && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = environ[i];
    return variables;
}

void epilogue_print(void)
{
    bool is_job = process.job.id[0];
    sigset_t child;
    pid_t pid;

    if (process.is_wrapped || process.settings.quiet || (is_job && process.job.rank != 0) ||
        !recorder_has_stderr())
        return;

    char *tool = find_tool(), **variables = tool_environment();
    const char *words[] = {tool,
                           "epilogue",
                           is_job ? process.folder : recorder_path(),
                           process.run_id,
                           is_job ? "wait" : NULL,
                           NULL};

    /* The process is about to end, and its handler must not hear of a child it never made. */
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, NULL);

    int error = tool && variables
                    ? posix_spawn(&pid, tool, NULL, NULL, (char *const *)words, variables)
                    : ENOMEM;

    if (error)
        recorder_warn("cannot run cuprof-report (%s); the trace is %s", strerror(error),
                      recorder_path());
    while (!error && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(variables);
    free(tool);
}
