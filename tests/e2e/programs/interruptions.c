/* Threads that are stopped in the middle of a CUDA call: by a handler, a fork or a cancellation. */
#include "common/arch/snapshot.h"
#include "tests/e2e/programs/support.h"

#include <link.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { INTERRUPTIONS = 40, PERIOD_US = 300 };

static uintptr_t cuprof_start, cuprof_size;
static volatile sig_atomic_t interruptions, is_child;
static sigjmp_buf landing;

static void set_alarm(void (*handler)(int, siginfo_t *, void *), long first_us, long period_us)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};

    MUST(sigaction(SIGALRM, &action, NULL));
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){{0, period_us}, {0, first_us}}, NULL));
}

static void mask_alarm(int how)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    pthread_sigmask(how, &set, NULL);
}

/* The driver may be shutting down, so errors are ignored. */
static void do_step(unsigned kind, unsigned round)
{
    CUdeviceptr block = 0;
    uint64_t zero = 0;
    char text[512] = "";

    snprintf(text, sizeof text, "step %u", round);
    if (kind == 3) {
        nvtxRangePushA(text);
        nvtxRangeEnd(nvtxRangeStartA("request"));
        nvtxRangePop();
        return;
    }
    cuMemAlloc(&block, kind == 4 ? (1 + round % 64) * MIB : 4 * KIB);
    if (kind == 1)
        cuLaunchKernel(bump, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&block, &zero, &zero}, NULL);
    if (kind == 2)
        cuMemcpyHtoD(block, text, sizeof text);
    cuMemFree(block);
}

static void *keep_allocating(void *unused)
{
    cuCtxSetCurrent(context);
    for (unsigned round = 1; round; round++)
        do_step(0, round);
    return unused;
}

static void quit(int number, siginfo_t *information, void *state)
{
    (void)number, (void)information, (void)state;
    exit(7);
}

/* The seed chooses the moment, the kind of call, and whether another thread is busy too. */
SCENARIO(exit_in_handler)
{
    unsigned seed = (unsigned)strtoul(argument, NULL, 10), kind = seed % 5;
    pthread_t thread;

    support_prime(KIB);
    mask_alarm(SIG_BLOCK);
    if (seed % 2)
        MUST(pthread_create(&thread, NULL, keep_allocating, NULL));
    mask_alarm(SIG_UNBLOCK);
    set_alarm(quit, 1 + rand_r(&seed) % 5000, 0);
    for (unsigned round = 1; round; round++)
        do_step(kind, round);
}

static int find_cuprof(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; strstr(info->dlpi_name, "libcuprof") && i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_LOAD && (info->dlpi_phdr[i].p_flags & PF_X)) {
            cuprof_start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
            cuprof_size = info->dlpi_phdr[i].p_memsz;
        }
    }
    return cuprof_size != 0;
}

/* Anywhere else, the driver or malloc may hold a lock, and the program would hang by itself. */
static bool should_interrupt(const ucontext_t *state)
{
    return arch_registers_of_signal(state).ip - cuprof_start < cuprof_size &&
           interruptions < INTERRUPTIONS && !is_child;
}

static void jump(int number, siginfo_t *information, void *state)
{
    (void)number, (void)information;
    if (!should_interrupt(state))
        return;
    interruptions++;
    siglongjmp(landing, 1);
}

/* Blocks in use together must differ, whatever the pool has lost track of. */
static void *check_blocks(void *unused)
{
    CUdeviceptr blocks[10];

    MUST(cuCtxSetCurrent(context));
    for (unsigned i = 0; i < 10; i++) {
        MUST(cuMemAlloc(&blocks[i], 3000));
        MUST(cuMemsetD32(blocks[i], i, 1));
    }
    for (unsigned i = 0; i < 10; i++) {
        MUST(support_read(blocks[i]) != i);
        MUST(cuMemFree(blocks[i]));
    }
    return unused;
}

SCENARIO(jump_from_handler)
{
    MUST(!dl_iterate_phdr(find_cuprof, NULL));
    if (!sigsetjmp(landing, true))
        set_alarm(jump, PERIOD_US, PERIOD_US);
    while (interruptions < INTERRUPTIONS)
        support_prime(4 * KIB);
    set_alarm(jump, 0, 0);
    support_prime(4 * KIB);
    support_in_threads(check_blocks, 2, 0);
    support_kernels(inspect, 3);
}

static void split(int number, siginfo_t *information, void *state)
{
    int status = -1;

    (void)number, (void)information;
    if (!should_interrupt(state))
        return;

    pid_t child = fork();

    is_child = child == 0;
    if (is_child)
        return;
    waitpid(child, &status, 0);
    MUST(status);
    interruptions++;
    /* The next alarm is already due, and would find the thread at this same instruction. */
    signal(SIGALRM, SIG_IGN);
    set_alarm(split, PERIOD_US, PERIOD_US);
}

/* Each child returns from the handler, and finishes the call that its parent was in. */
SCENARIO(fork_from_handler)
{
    unsigned rounds = 0;

    MUST(!dl_iterate_phdr(find_cuprof, NULL));
    set_alarm(split, PERIOD_US, PERIOD_US);
    for (; interruptions < INTERRUPTIONS && !is_child; rounds++)
        do_step(0, 0);
    if (is_child)
        exit(0);
    set_alarm(split, 0, 0);
    printf("%u\n", rounds);
}

static void *free_behind_kernel(void *stream)
{
    MUST(cuCtxSetCurrent(context));
    for (unsigned round = 1; round; round++) {
        support_launch(bump, 0, 0, 20 * MS, stream);
        support_prime(4 * KIB);
    }
    return NULL;
}

static void *allocate_until_cancelled(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    MUST(pthread_cancel(pthread_self()));
    for (unsigned round = 0; round < 2000; round++) {
        do_step(0, round);
        do_step(3, round);
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    puts("not cancelled in a call");
    return unused;
}

SCENARIO(cancel_pending)
{
    support_in_threads(allocate_until_cancelled, 1, 0);
}

SCENARIO(cancel_in_free)
{
    pthread_t thread;
    void *result;

    MUST(pthread_create(&thread, NULL, free_behind_kernel, support_stream()));
    support_sleep(50);
    MUST(pthread_cancel(thread) || pthread_join(thread, &result) || result != PTHREAD_CANCELED);
    support_in_threads(check_blocks, 2, 0);
    support_kernels(inspect, 3);
}

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_library(void)
{
    pthread_mutex_lock(&library_lock);
}

static void unlock_library(void)
{
    pthread_mutex_unlock(&library_lock);
}

/* Registered before cuprof's handler, so at a fork it runs after cuprof's. */
static void guard_forks(int count, char **words, char **variables)
{
    (void)variables;
    if (count > 1 && strcmp(words[1], "fork_with_lock") == 0)
        pthread_atfork(lock_library, unlock_library, unlock_library);
}

__attribute__((used, section(".preinit_array"))) static void (*const early)(int, char **,
                                                                            char **) = guard_forks;

static void *allocate_locked_or_fork(void *index)
{
    MUST(cuCtxSetCurrent(context));
    for (int round = 0; index && round < 50; round++, usleep(200)) {
        lock_library();
        support_sleep(1);
        support_prime(KIB);
        unlock_library();
    }
    for (int round = 0; !index && round < 10; round++, wait(NULL)) {
        support_sleep(3);
        if (fork() == 0)
            _exit(0);
    }
    return NULL;
}

SCENARIO(fork_with_lock)
{
    support_in_threads(allocate_locked_or_fork, 2, 0);
}

static void *start_and_allocate(void *unused)
{
    CUcontext primary;

    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&primary, 0));
    MUST(cuCtxSetCurrent(primary));
    support_prime(KIB);
    return unused;
}

SCENARIO_BEFORE_CUDA(racing_starts)
{
    support_in_threads(start_and_allocate, 8, 0);
}
