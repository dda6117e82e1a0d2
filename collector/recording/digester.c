#include "collector/recording/digester.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 1 << 16 };

static const char *words[4];
static char **variables;
static _Alignas(64) char stacks[2][STACK_SIZE];

/* An orphan would come back to such a program as its child. */
static bool adopts_orphans(void)
{
    int is_subreaper = 0;

    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

const char *digester_prepare(const char *tool)
{
    size_t count = 0, kept = 0;

    if (!tool || access(tool, X_OK) != 0)
        return "cuprof-report is not installed beside the library";
    if (adopts_orphans())
        return "the program adopts orphans, as process 1 does, and would see cuprof's process";

    /* Copied now, since the program may change its environment while another thread reads it. */
    while (environ && environ[count])
        count++;
    variables = calloc(count + 1, sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = strdup(environ[i]);
    words[0] = tool;
    words[1] = "digest";
    return variables ? NULL : "out of memory";
}

static int become_tool(void *unused)
{
    (void)unused;
    return (int)syscall(SYS_execve, words[0], words, variables);
}

static int leave_orphan(void *unused)
{
    return clone(become_tool, stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, unused) < 0;
}

/* A child with no exit signal is hidden from wait, but only until it calls exec. So it has one too.
 */
void digester_start(const char *trace)
{
    words[2] = trace;

    pid_t child = adopts_orphans()
                      ? -1
                      : clone(leave_orphan, stacks[0] + STACK_SIZE, CLONE_VM | CLONE_VFORK, NULL);

    if (child > 0)
        waitpid(child, NULL, (int)__WCLONE);
}
