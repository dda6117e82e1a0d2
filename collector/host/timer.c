#include "collector/host/timer.h"

#include "common/util/clock.h"
#include "common/util/peek.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/utsname.h>

enum { SETXID_SIGNAL = __SIGRTMIN + 1, TIMERS = 64 };

/* glibc's sigaction refuses this signal, so the kernel is asked directly. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Never freed, since a signal may still be on its way. */
static struct cpu_timer {
    bool is_used;
    int id;
    uint64_t period_ns;
    atomic_bool
        is_full; /* the handler writes only while this is false, and the sampler then reads */
    struct snapshot snapshot;
} timers[TIMERS];

static struct kernel_action glibc_action;

static void on_signal(int number, siginfo_t *info, void *context)
{
    size_t index = (size_t)info->si_value.sival_int;
    int saved = errno;

    if (info->si_code != SI_TIMER) {
        glibc_action.handler(number, info, context);
        return;
    }
    if (index >= TIMERS || timers[index].is_full)
        return;

    struct snapshot *snapshot = &timers[index].snapshot;

    snapshot->clock_ns = clock_now();
    snapshot->registers = arch_registers_of_signal(context);
    snapshot->size = peek(snapshot->stack, snapshot->registers.sp, sizeof snapshot->stack);
    timers[index].is_full = true;
    errno = saved;
}

static bool kernel_is_quiet(void)
{
    struct utsname system;
    char *end;

    if (uname(&system) != 0)
        return false;

    long major = strtol(system.release, &end, 10),
         minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;

    return major > ARCH_QUIET_TIMERS_MAJOR ||
           (major == ARCH_QUIET_TIMERS_MAJOR && minor >= ARCH_QUIET_TIMERS_MINOR);
}

/* glibc has set its handler by now, because the calling thread is not the process's first. */
static bool install_handler(void)
{
    static bool is_installed;

    if (is_installed || !kernel_is_quiet() ||
        syscall(SYS_rt_sigaction, SETXID_SIGNAL, NULL, &glibc_action, sizeof glibc_action.mask) !=
            0 ||
        !(glibc_action.flags & SA_SIGINFO))
        return is_installed;

    struct kernel_action ours = glibc_action;

    ours.handler = on_signal;
    ours.flags |= SA_ONSTACK;
    ours.mask = UINT64_MAX; /* the program's handlers never run inside this one */
    return is_installed =
               syscall(SYS_rt_sigaction, SETXID_SIGNAL, &ours, NULL, sizeof ours.mask) == 0;
}

/* The timer costs nothing between signals, so it keeps running. Setting it would start it over. */
static void ask(void *handle, uint64_t period_ns)
{
    struct itimerspec period = {clock_timespec(period_ns), clock_timespec(period_ns)};
    struct cpu_timer *timer = handle;

    if (period_ns <= timer->period_ns / 2 * 3 && period_ns >= timer->period_ns / 3 * 2)
        return;
    timer->period_ns = period_ns;
    syscall(SYS_timer_settime, timer->id, 0, &period, NULL);
}

static void *open_timer(uint32_t thread, uint64_t period_ns)
{
    int index = 0;

    while (index < TIMERS && timers[index].is_used)
        index++;

    struct sigevent event = {.sigev_value.sival_int = index,
                             .sigev_signo = SETXID_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)thread};

    if (index == TIMERS || !install_handler() ||
        syscall(SYS_timer_create, snapshot_cpu_clock(thread), &event, &timers[index].id) != 0)
        return NULL;
    timers[index].is_used = true;
    timers[index].is_full = false;
    timers[index].period_ns = 0;
    ask(&timers[index], period_ns);
    return &timers[index];
}

static bool take(void *handle, struct snapshot *out)
{
    struct cpu_timer *timer = handle;

    if (!timer->is_full)
        return false;
    memcpy(out, &timer->snapshot, offsetof(struct snapshot, stack) + timer->snapshot.size);
    timer->is_full = false;
    return true;
}

static void close_timer(void *handle)
{
    struct cpu_timer *timer = handle;

    syscall(SYS_timer_delete, timer->id);
    timer->is_used = false;
}

const struct snapshot_source timer_source = {open_timer, ask, take, close_timer};
