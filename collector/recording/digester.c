#include "collector/recording/digester.h"

#include "common/trace/file.h"
#include "common/util/filters.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 1 << 16 };

static const char *words[5];
static int trace_fd, tool_fd = -1;
static struct stat tool_status;
static char **variables;
static _Alignas(64) char stacks[2][STACK_SIZE];

bool digester_would_be_adopted(void)
{
    int is_subreaper = 0;

    if (filters_allow(SYS_prctl))
        prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

/* A program that changes its user may no longer be able to reach the tool by its path. */
static void hold_tool(const char *tool)
{
    int fd = open(tool, O_PATH | O_CLOEXEC);

    if (fd >= 0) {
        tool_fd = trace_move_descriptor(fd);
        fstat(tool_fd, &tool_status);
    }
}

static bool holds_tool(void)
{
    struct stat status;

    return fstat(tool_fd, &status) == 0 && status.st_dev == tool_status.st_dev &&
           status.st_ino == tool_status.st_ino;
}

const char *digester_prepare(const char *tool)
{
    size_t count = 0, kept = 0;

    if (!tool || access(tool, X_OK) != 0)
        return "cuprof-report is not installed beside the library";
    if (geteuid() == 0 || geteuid() != getuid())
        hold_tool(tool);

    /* Copied now, since the program may change its environment while another thread reads it. */
    while (environ && environ[count])
        count++;
    variables = calloc(count + 1, sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            variables[kept++] = strdup(environ[i]);
    words[0] = tool;
    words[1] = "digest";
    words[3] = "--stdin";
    return variables ? NULL : "out of memory";
}

/* The trace is handed over open, since the user that the program has become may not open it. */
static int become_tool(void *unused)
{
    (void)unused;
    if (dup2(trace_fd, STDIN_FILENO) < 0)
        return 1;
    syscall(SYS_execve, words[0], words, variables);
    if (holds_tool())
        syscall(SYS_execveat, tool_fd, "", words, variables, AT_EMPTY_PATH);
    return 1;
}

static int leave_orphan(void *unused)
{
    return clone(become_tool, stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, unused) < 0;
}

/* A child with no exit signal is hidden from wait, but only until it calls exec. So it has one too.
 */
bool digester_start(const char *trace, int fd)
{
    if (digester_would_be_adopted())
        return false;
    words[2] = trace;
    trace_fd = fd;

    pid_t child = clone(leave_orphan, stacks[0] + STACK_SIZE, CLONE_VM | CLONE_VFORK, NULL);

    if (child > 0)
        waitpid(child, NULL, (int)__WCLONE);
    return true;
}
