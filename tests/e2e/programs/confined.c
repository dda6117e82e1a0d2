/* Programs that a sampler could kill: under a seccomp filter, or with little room for a signal. */
#include "tests/e2e/programs/filter.h"
#include "tests/e2e/programs/spend.h"
#include "tests/e2e/programs/support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>

/* Long enough for many of the timer's signals. */
#define SPIN_NS (150 * MS)

/* It calls nothing, so that it needs next to no stack. */
__attribute__((noinline, no_sanitize("address", "undefined"))) static void count_to(uint64_t limit)
{
    for (volatile uint64_t i = 0; i < limit; i++)
        continue;
}

enum { LONG_COUNT = 100000000 };

static void *work(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    support_kernels(inspect, 1);
    spend_cpu(SPIN_NS); /* line: spin */
    support_kernels(inspect, 1);
    return unused;
}

/* Large copies are compared, which reads the program's memory from its own thread. */
static void copy_and_work(void)
{
    static char buffer[8 * MIB];
    CUdeviceptr block;

    MUST(cuMemAlloc(&block, sizeof buffer));
    for (int i = 0; i < 6; i++) {
        MUST(cuMemcpyDtoH(buffer, block, sizeof buffer));
        MUST(cuMemcpyHtoD(block, buffer, sizeof buffer));
    }
    work(NULL);
}

SCENARIO(copies_and_works)
{
    copy_and_work();
}

/* The argument is as for filter_of, with `prctl`, `all_threads` or `unseen` for the way to install
 * it. */
static void confine(void)
{
    struct sock_fprog filter = filter_of(argument);
    long (*call)(long, ...) = syscall;

    if (strstr(argument, "unseen"))
        *(void **)&call = dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) != -1 || errno != EFAULT);
    if (strstr(argument, "prctl"))
        MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    else
        MUST(call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
}

SCENARIO_BEFORE_CUDA(confines_itself_first)
{
    confine();
    support_start();
    copy_and_work();
}

/* The new thread needs a source of its own, and its end has the sampler close it. */
SCENARIO(confines_itself_later)
{
    support_kernels(inspect, 1);
    spend_cpu(30 * MS);
    confine();
    copy_and_work();
    support_in_threads(work, 1, 0);
    support_sleep(20);
}

static void install_stack(size_t size)
{
    static char memory[256 * KIB];

    /* Where the classic minimum is refused, as on aarch64, the smallest that is not. */
    while (size && sigaltstack(&(stack_t){memory, 0, size}, NULL) != 0)
        size += KIB;
    if (!size)
        MUST(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
}

SCENARIO_BEFORE_CUDA(small_signal_stack_first)
{
    install_stack(2 * KIB);
    support_start();
    work(NULL);
}

SCENARIO(small_signal_stack_for_a_while)
{
    support_kernels(inspect, 1);
    spend_cpu(30 * MS);
    install_stack(2 * KIB);
    count_to(LONG_COUNT);
    install_stack(support_is("removed") ? 0 : 256 * KIB);
    work(NULL);
}

static void show_stack(const char *when)
{
    stack_t stack;

    MUST(sigaltstack(NULL, &stack));
    printf("%s: %zu bytes, flags %d\n", when, stack.ss_size, stack.ss_flags);
}

static void on_signal(int number)
{
    (void)number;
    show_stack("in a handler");
}

SCENARIO(asks_about_its_signal_stack)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};

    support_kernels(inspect, 1);
    MUST(sigaction(SIGUSR1, &action, NULL));
    show_stack("at first");
    raise(SIGUSR1);
    install_stack(256 * KIB);
    raise(SIGUSR1);
    install_stack(0);
    show_stack("removed");
    printf("too small: %d\n", sigaltstack(&(stack_t){&action, 0, 1}, NULL) != 0 && errno == ENOMEM);
}

__attribute__((no_sanitize("address", "undefined"))) static void count_long(void)
{
    count_to(LONG_COUNT);
}

/* A coroutine with 512 bytes above a page that it must not touch. */
static void *work_on_a_full_stack(void *unused)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t thread, coroutine;

    MUST(mprotect(memory, page, PROT_NONE));
    MUST(cuCtxSetCurrent(context));
    support_kernels(inspect, 1);
    MUST(getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){memory + page, 0, 512};
    coroutine.uc_link = &thread;
    makecontext(&coroutine, count_long, 0);
    MUST(swapcontext(&thread, &coroutine));
    return work(unused);
}

SCENARIO(full_stacks)
{
    support_in_threads(work_on_a_full_stack, 1, 0);
    work_on_a_full_stack(NULL);
}
