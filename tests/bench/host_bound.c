/* Keeps the host busy between launches, and prints the median time of a round. */
#include "common/util/clock.h"
#include "tests/e2e/programs/support.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <sys/un.h>

/* A round spans many samples, so that the median cannot leave their cost out. */
enum { ROUNDS = 61, SWEEPS = 2400, CELLS = 2048, HANDOVERS = 2000 };

static double cells[CELLS];
static sem_t there, back;

/* The other end is turns.py. Returns -1 if this process runs alone. */
static int join_turns(void)
{
    struct sockaddr_un address = {AF_UNIX};
    const char *path = getenv("BENCH_TURNS");

    if (!path)
        return -1;

    int line = socket(AF_UNIX, SOCK_STREAM, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    MUST(line < 0 || connect(line, (struct sockaddr *)&address, sizeof address));
    return line;
}

static void await_turn(int line)
{
    char byte = '.';

    MUST(line >= 0 && (write(line, &byte, 1) != 1 || read(line, &byte, 1) != 1));
}

__attribute__((noinline)) static void sweep(void)
{
    for (size_t i = 1; i + 1 < CELLS; i++)
        cells[i] = (cells[i - 1] + cells[i + 1]) / 2 + 1;
}

static int by_size(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static void time_rounds(void (*work)(void))
{
    uint64_t times[ROUNDS];
    int line = join_turns();

    for (size_t round = 0; round < ROUNDS; round++) {
        await_turn(line);

        uint64_t start = clock_now();

        work();
        support_launch(inspect, 0, 0, 0, NULL);
        times[round] = clock_now() - start;
        MUST(cuCtxSynchronize());
    }
    qsort(times, ROUNDS, sizeof *times, by_size);

    uint64_t median = times[ROUNDS / 2];

    printf("round %.1f\n", (double)median / 1e3);
}

static void compute(void)
{
    for (int i = 0; i < SWEEPS; i++)
        sweep();
}

SCENARIO(relax)
{
    time_rounds(compute);
    printf("cell is %g\n", cells[1]);
}

static void hand_over(void)
{
    for (int i = 0; i < HANDOVERS; i++)
        MUST(sem_post(&there) || sem_wait(&back));
}

/* It launches a kernel, so that it is sampled too. */
static void *hand_back(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    support_kernels(inspect, 1);
    for (int i = 0; i < ROUNDS * HANDOVERS; i++)
        MUST(sem_wait(&there) || sem_post(&back));
    return unused;
}

/* Two threads that wake each other, on one processor so that only the switches count. */
SCENARIO(alternate)
{
    pthread_t partner;
    cpu_set_t allowed, first;
    size_t cpu = 0;

    MUST(sched_getaffinity(0, sizeof allowed, &allowed));
    while (!CPU_ISSET(cpu, &allowed))
        cpu++;
    CPU_ZERO(&first);
    CPU_SET(cpu, &first);
    MUST(sched_setaffinity(0, sizeof first, &first));
    MUST(sem_init(&there, 0, 0) || sem_init(&back, 0, 0));
    MUST(pthread_create(&partner, NULL, hand_back, NULL));
    time_rounds(hand_over);
    pthread_join(partner, NULL);
}
