/* Programs that would notice a sampler which interrupts them or shares their signals. */
#include "tests/e2e/programs/spend.h"
#include "tests/e2e/programs/support.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>

enum { THREADS = 25, CALLS = 1000000, KINDS_OF_CALL = 4 };

static atomic_uint calls, interrupted, failed, ticks, foreign_ticks, is_over;

static bool file_holds(const char *path, const char *text)
{
    FILE *file = fopen(path, "re");
    char line[512];
    bool found = false;

    while (file && !found && fgets(line, sizeof line, file))
        found = strstr(line, text);
    if (file)
        fclose(file);
    return found;
}

/* On standard error, since a native run has none. */
static void tell_source(void)
{
    fprintf(stderr, "source %s\n",
            file_holds("/proc/self/maps", "[perf_event]")   ? "perf"
            : file_holds("/proc/self/timers", "signal: 33") ? "timer"
                                                            : "none");
}

static void become_sampled(void)
{
    MUST(cuCtxSetCurrent(context));
    support_kernels(inspect, 1);
}

static void count(long result)
{
    calls++;
    interrupted += result < 0 && errno == EINTR;
    failed += result < 0 && errno != EINTR;
}

/* SA_RESTART would hide an interrupted read, but none of the others. */
static void wait_briefly(void)
{
    const struct itimerspec soon = {.it_value.tv_nsec = 5000};
    int timer = timerfd_create(CLOCK_MONOTONIC, 0), events = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    uint64_t expirations;

    MUST(epoll_ctl(events, EPOLL_CTL_ADD, timer, &event));
    for (int i = 0; i < CALLS / THREADS / KINDS_OF_CALL; i++) {
        count(nanosleep(&soon.it_value, NULL));
        count(ppoll(&(struct pollfd){.fd = events}, 1, &soon.it_value, NULL));
        timerfd_settime(timer, 0, &soon, NULL);
        if (i % 2)
            count(epoll_wait(events, &event, 1, -1));
        else
            count(poll(&(struct pollfd){timer, POLLIN}, 1, -1));
        timerfd_settime(timer, 0, &soon, NULL);
        count(read(timer, &expirations, sizeof expirations));
    }
}

static void *launch_and_wait(void *unused)
{
    become_sampled();
    wait_briefly();
    return unused;
}

static void start_threads(pthread_t *threads, size_t number, void *(*run)(void *))
{
    for (size_t i = 0; i < number; i++)
        MUST(pthread_create(&threads[i], NULL, run, NULL));
}

static void join_threads(const pthread_t *threads, size_t number)
{
    for (size_t i = 0; i < number; i++)
        pthread_join(threads[i], NULL);
}

SCENARIO(short_waits)
{
    pthread_t others[THREADS - 1];

    start_threads(others, THREADS - 1, launch_and_wait);
    launch_and_wait(NULL);
    join_threads(others, THREADS - 1);
    printf("%u calls, %u interrupted, %u failed\n", calls, interrupted, failed);
    tell_source();
}

static void on_tick(int number, siginfo_t *info, void *unused)
{
    (void)number;
    (void)unused;
    ticks++;
    foreign_ticks += info->si_code != SI_KERNEL;
}

SCENARIO_BEFORE_CUDA(own_profiler)
{
    static const int signals[] = {SIGPROF, SIGVTALRM, SIGALRM};
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct itimerval period = {{.tv_usec = 20000}, {.tv_usec = 20000}};
    sigset_t blocked;

    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        MUST(sigaction(signals[i], &action, NULL));
    support_start();
    spend_cpu(100 * MS);
    printf("ticks with no timer: %u\n", ticks);

    uint64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);

    MUST(setitimer(ITIMER_PROF, &period, NULL));
    spend_cpu(400 * MS);
    MUST(setitimer(ITIMER_PROF, &(struct itimerval){0}, &period));
    fprintf(stderr, "ticks %u of %.0f\n", ticks,
            (double)(clock_read(CLOCK_PROCESS_CPUTIME_ID) - start) / (20.0 * MS));
    MUST(sigaction(SIGPROF, NULL, &action));
    MUST(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    printf("foreign %u, period %ld, handler kept %d, blocked %d\n", foreign_ticks,
           (long)period.it_interval.tv_usec, action.sa_sigaction == on_tick,
           sigismember(&blocked, SIGPROF));
    support_kernels(inspect, 1);
    tell_source();
}

static void *compute_until_over(void *unused)
{
    become_sampled();
    while (!is_over)
        spend_cpu(MS);
    /* The kernel keeps ids by thread, and glibc's signal is what brings a change to each. */
    failed += (gid_t)syscall(SYS_getegid) != is_over - 1;
    return unused;
}

/* Only root can really change its group, but glibc signals every thread in either case. */
SCENARIO(changes_ids)
{
    gid_t group = getegid(), other = geteuid() == 0 ? group + 1 : group;
    pthread_t others[2];

    start_threads(others, 2, compute_until_over);
    for (int i = 0; i < 40; i++) {
        spend_cpu(5 * MS);
        MUST(setegid(i % 2 ? other : group));
        MUST(setuid(getuid()));
    }
    is_over = other + 1;
    join_threads(others, 2);
    printf("%u threads kept the old group\n", failed);
    support_kernels(inspect, 1);
    tell_source();
}

static sem_t there, back;

static void *hand_back(void *unused)
{
    while (sem_wait(&there) == 0 && sem_post(&back) == 0)
        continue;
    return unused;
}

/* On one processor, so that the two threads switch quickly even on a busy machine. */
SCENARIO(blocks_often)
{
    uint64_t start = clock_now();
    pthread_t partner;
    cpu_set_t here;

    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
    MUST(sched_setaffinity(0, sizeof here, &here));
    MUST(sem_init(&there, 0, 0) || sem_init(&back, 0, 0));
    MUST(pthread_create(&partner, NULL, hand_back, NULL));
    while (clock_now() - start <
           (file_holds("/proc/self/maps", "[perf_event]") ? 10 * NS_PER_S : NS_PER_S / 2))
        for (int i = 0; i < 1000; i++)
            MUST(sem_post(&there) || sem_wait(&back));
    support_kernels(inspect, 1);
    TIMED("after", spend_cpu(400 * MS)); /* line: after */
    support_kernels(inspect, 1);
    tell_source();
}
