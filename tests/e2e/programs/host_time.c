/* Programs that keep the GPU idle in known ways, on known lines. */
#include "tests/e2e/programs/spend.h"
#include "tests/e2e/programs/support.h"

#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>

/* Long enough for assert_charged in host_samples.py. */
enum { PHASE_MS = 400 };

static sem_t gate;
static int pipe_ends[2];
static char contents[16 * MIB];

/* It launches nothing, so it is not sampled and cannot be charged. */
static void *release_later(void *unused)
{
    support_sleep(PHASE_MS);
    sem_post(&gate);
    support_sleep(PHASE_MS);
    MUST(write(pipe_ends[1], "", 1) != 1);
    return unused;
}

/* From the page cache, so the thread runs in the kernel and never blocks. */
static void read_again_and_again(int file)
{
    uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + PHASE_MS * MS;

    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
        MUST(pread(file, contents, sizeof contents, 0) != sizeof contents);
}

/* All in one gap, so that only samples can tell them apart. */
SCENARIO(every_kind)
{
    int file = open("contents", O_RDWR | O_CREAT, 0600);
    pthread_t helper;

    MUST(file < 0 || unlink("contents") || pipe(pipe_ends) || sem_init(&gate, 0, 0));
    MUST(write(file, contents, sizeof contents) != sizeof contents);
    support_kernels(inspect, 1);
    TIMED("file", read_again_and_again(file));  /* line: file */
    TIMED("compute", spend_cpu(PHASE_MS * MS)); /* line: compute */
    TIMED("sleep", support_sleep(PHASE_MS));    /* line: sleep */
    MUST(pthread_create(&helper, NULL, release_later, NULL));
    TIMED("lock", MUST(sem_wait(&gate)));                      /* line: lock */
    TIMED("pipe", MUST(read(pipe_ends[0], contents, 1) != 1)); /* line: pipe */
    support_kernels(inspect, 1);
    pthread_join(helper, NULL);
}

__attribute__((noinline)) static void leave_frames(void)
{
    char text[64];

    snprintf(text, sizeof text, "%f", (double)clock_now());
    MUST(text[0] == '-');
}

/* Its size is known only at run time, so it cannot be unwound without the frame pointer. */
__attribute__((noinline)) static void sleep_in_large_frame(size_t bytes)
{
    volatile char *unused = alloca(bytes);

    unused[0] = 0;
    support_sleep(PHASE_MS);
    unused[0] = 1;
}

static void *work_alone(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    support_kernels(inspect, 1);
    TIMED("worker", spend_cpu(PHASE_MS * MS)); /* line: worker */
    leave_frames();
    TIMED("large", sleep_in_large_frame(3000 + strlen(argument))); /* line: large */
    support_kernels(inspect, 1);
    return unused;
}

SCENARIO(in_a_worker)
{
    support_in_threads(work_alone, 1, 0);
}

SCENARIO(behind_the_gpu)
{
    support_launch(inspect, 0, 0, MS * 2 * PHASE_MS, NULL);
    TIMED("hidden", support_sleep(PHASE_MS)); /* line: hidden */
    MUST(cuCtxSynchronize());
}

SCENARIO_BEFORE_CUDA(assembles_first)
{
    TIMED("assemble", spend_cpu(PHASE_MS * MS)); /* line: assemble */
    TIMED("rest", support_sleep(PHASE_MS));      /* line: rest */
    support_start();
    support_kernels(inspect, 1);
}
