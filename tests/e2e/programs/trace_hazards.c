/* Programs that exec, change their user, or have their trace truncated under them. */
#include "tests/e2e/programs/support.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SELF "/proc/self/exe"

static void churn(long rounds)
{
    for (long i = 0; i < rounds; i++)
        support_prime(4 * KIB);
}

static void truncate_trace(off_t size)
{
    glob_t found;

    MUST(glob("out/*", 0, NULL, &found));
    MUST(truncate(found.gl_pathv[0], size));
    globfree(&found);
}

static void block_signals(void)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

/* No handler could save a thread that blocks SIGBUS. */
SCENARIO(emptied_early)
{
    block_signals();
    churn(100);
    truncate_trace(0);
    churn(100);
    if (support_is("killed"))
        raise(SIGKILL);
}

/* Past a whole ring of records. The argument is the size that is left. */
SCENARIO(truncated_late)
{
    block_signals();
    churn(150000);
    support_sleep(200);
    truncate_trace(strtol(argument, NULL, 10));
    support_sleep(300);
    churn(1000);
    puts("done");
}

static void on_bus_error(int number)
{
    _exit(number == SIGBUS ? 42 : 1);
}

SCENARIO(own_bus_error)
{
    int fd = open("empty", O_RDWR | O_CREAT, 0600);
    struct sigaction action;

    sigaction(SIGBUS, NULL, &action);
    printf("default: %d\n", action.sa_handler == SIG_DFL);
    if (support_is("handled"))
        signal(SIGBUS, on_bus_error);
    truncate_trace(0);
    churn(100);
    *(volatile char *)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0) = 1;
}

SCENARIO(forbids_files)
{
    churn(100);
    MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}));
}

SCENARIO(changes_user)
{
    enum { NOBODY = 65534 };

    MUST(setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY));
    churn(strtol(argument, NULL, 10)); /* line: after setuid */
}

static char *words[] = {(char *)"next", (char *)"after_exec", (char *)"a word", NULL};

static int replace(const char *path)
{
    if (support_is("execl"))
        return execl(path, words[0], words[1], words[2], (char *)NULL);
    if (support_is("execlp"))
        return execlp(path, words[0], words[1], words[2], (char *)NULL);
    if (support_is("execle"))
        return execle(path, words[0], words[1], words[2], (char *)NULL, environ);
    if (support_is("execv"))
        return execv(path, words);
    if (support_is("execvp"))
        return execvp(path, words);
    if (support_is("execvpe"))
        return execvpe(path, words, environ);
    if (support_is("fexecve"))
        return fexecve(open(path, O_RDONLY | O_CLOEXEC), words, environ);
#if __GLIBC_PREREQ(2, 34)
    if (support_is("execveat"))
        return execveat(AT_FDCWD, path, words, environ, 0);
#endif
    if (support_is("raw"))
        return (int)syscall(SYS_execve, path, words, environ);
    return execve(path, words, environ);
}

SCENARIO(after_exec)
{
    puts(argument);
    support_kernels(bump, 3);
}

/* First an exec that fails, and then, at once after its last kernels, one that does not. */
SCENARIO(execs)
{
    support_kernels(inspect, 5);

    int result = replace("/dev/null");

    printf("%d %d\n", result, errno == EACCES);
    if (cuMemAlloc(&(CUdeviceptr){0}, (size_t)1 << 50) != CUDA_ERROR_OUT_OF_MEMORY)
        exit(1);
    support_kernels(inspect, 5);
    replace(SELF);
}

SCENARIO(execs_amid_a_kernel)
{
    CUstream fast = support_stream();

    support_kernels(inspect, 5);
    support_launch(bump, 0, 0, 3000 * MS, support_stream());
    for (int i = 0; i < 5; i++)
        support_launch(inspect, 0, 0, 0, fast);
    MUST(cuStreamSynchronize(fast));
    execlp("sh", "sh", "-c", "exit 6", (char *)NULL);
}

SCENARIO(survives_exec)
{
    support_launch(bump, 0, 0, 200 * MS, NULL);
    replace("/dev/null");
    execlp("no such program", "none", (char *)NULL);
    MUST(cuCtxSynchronize());
    /* Only the attempt shows that this one cannot run. */
    close(open("no format", O_WRONLY | O_CREAT, 0700));
    replace("./no format");

    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

    if (child == 0)
        _exit(execl("/bin/true", "true", (char *)NULL));
    waitpid(child, NULL, 0);
    support_kernels(inspect, 5);
    support_pause();
}

/* The argument is the number of kernels in the graph. */
SCENARIO(graph_of)
{
    CUstream stream = support_stream();
    CUgraphExec executable;
    CUgraph graph;

    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (long i = strtol(argument, NULL, 10); i > 0; i--)
        support_launch(inspect, 0, 0, 0, stream);
    MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 5; i++)
        MUST(cuGraphLaunch(executable, stream));
    MUST(cuStreamSynchronize(stream));
}
