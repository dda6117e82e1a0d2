#include "preload/intercept/epilogue.h"

#include "collector/recording/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

static const char *tool;

void epilogue_prepare(void)
{
    if (!process.is_wrapped && !process.settings.quiet)
        tool = recorder_report_tool();
}

/* The program's preloads are not meant for our tool. The process ends before this need be freed. */
static char **tool_environment(void)
{
    size_t count = 0, kept = 0;

    while (environ && environ[count])
        count++;

    char **variables = mmap(NULL, (count + 1) * sizeof *variables, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (variables == MAP_FAILED)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = environ[i];
    return variables;
}

void epilogue_print(void)
{
    bool is_job = process.membership.id[0];
    sigset_t child;
    pid_t pid;

    if (process.is_wrapped || process.settings.quiet || (is_job && process.membership.rank != 0) ||
        !recorder_has_stderr())
        return;

    char **variables = tool_environment();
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
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);

    int error = tool && variables
                    ? posix_spawn(&pid, tool, NULL, NULL, (char *const *)words, variables)
                    : ENOMEM;

    /* By number, since strerror may allocate to translate its text. */
    if (error)
        recorder_warn("cannot run %s (errno %d); the trace is %s", tool ? tool : "cuprof-report",
                      error, recorder_path());
    while (!error && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}
