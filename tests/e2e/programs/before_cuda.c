/* Programs that expect to have one thread, and their own descriptors, until they use CUDA. */
#include "tests/e2e/programs/spend.h"
#include "tests/e2e/programs/support.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { UNTIL_SAMPLED_MS = 60 };

static unsigned count_threads(void)
{
    struct stat folder;

    MUST(stat("/proc/self/task", &folder));
    return (unsigned)folder.st_nlink - 2;
}

static void use_cuda(void)
{
    support_start();
    support_kernels(inspect, 1);
    TIMED("later", support_sleep(400)); /* line: later */
    support_kernels(inspect, 1);
}

static void show_call(const char *name, int result)
{
    printf("%s: %s\n", name, result == 0 ? "done" : strerror(errno));
}

SCENARIO_BEFORE_CUDA(never_uses_cuda)
{
    spend_cpu(UNTIL_SAMPLED_MS * MS);
    printf("%u thread(s)\n", count_threads());
}

SCENARIO_BEFORE_CUDA(forks)
{
    spend_cpu(UNTIL_SAMPLED_MS * MS);

    pid_t child = fork();
    unsigned threads = count_threads();

    if (child != 0)
        MUST(waitpid(child, NULL, 0) != child);
    printf("%u thread(s)\n", threads);
    use_cuda();
}

SCENARIO_BEFORE_CUDA(executes)
{
    spend_cpu(UNTIL_SAMPLED_MS * MS);
    MUST(execl("/proc/self/exe", "sampled", "assembles_first", (char *)NULL));
}

SCENARIO_BEFORE_CUDA(unshares)
{
    spend_cpu(UNTIL_SAMPLED_MS * MS);
    show_call("unshare", unshare(CLONE_NEWUSER));
}

/* The argument is the path of a user namespace. */
SCENARIO_BEFORE_CUDA(enters)
{
    spend_cpu(UNTIL_SAMPLED_MS * MS);
    show_call("setns", setns(open(argument, O_RDONLY), CLONE_NEWUSER));
}

/* Any user may ask for this, and it too needs a single thread. */
SCENARIO_BEFORE_CUDA(unshares_then_works)
{
    spend_cpu(UNTIL_SAMPLED_MS * MS);
    show_call("unshare", unshare(CLONE_THREAD));
    use_cuda();
}

static void say_goodbye(void)
{
    fputs("goodbye", stdout);
}

static void *outlive(void *first)
{
    MUST(pthread_join(*(pthread_t *)first, NULL));
    support_sleep(UNTIL_SAMPLED_MS);
    fputs("the last thread says ", stdout);
    return NULL;
}

/* The output has no newline, so only the flush at exit writes it. */
SCENARIO_BEFORE_CUDA(first_thread_exits)
{
    static pthread_t first, last;

    first = pthread_self();
    atexit(say_goodbye);
    spend_cpu(UNTIL_SAMPLED_MS * MS);
    if (support_is("after-init"))
        cuInit(0);
    MUST(pthread_create(&last, NULL, outlive, &first));
    pthread_exit(NULL);
}

SCENARIO_BEFORE_CUDA(opens_files)
{
    int ends[2], moved = 0;
    char byte;

    MUST(pipe(ends));
    for (uint64_t end = clock_now() + MS * 2 * UNTIL_SAMPLED_MS; clock_now() < end;) {
        int fd = open("/dev/null", O_RDONLY);

        moved += fd != ends[1] + 1;
        close(fd);
    }
    close(ends[1]);
    printf("pipe %d %d, %d moved, read %zd\n", ends[0], ends[1], moved, read(ends[0], &byte, 1));
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    use_cuda();
}
