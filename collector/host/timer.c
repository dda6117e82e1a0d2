#include "collector/host/timer.h"

#include "collector/host/kernel_version.h"
#include "common/util/clock.h"
#include "common/util/filters.h"
#include "common/util/readable.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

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
    _Atomic uint32_t thread; /* 0 while the place is free */
    atomic_bool is_revoked;
    int id;
    const struct signal_stack *room;
    uint64_t period_ns;
    atomic_bool
        is_full; /* the handler writes only while this is false, and the sampler then reads */
    struct snapshot snapshot;
} timers[TIMERS];

static struct kernel_action glibc_action;
static _Atomic pid_t owner; /* a child of vfork sees these timers, but their ids are not its own */

/*
 * Memory beyond a stack may be unmapped at any moment. The end of a coroutine's is not known, so
 * there the copy stops with the first page.
 */
__attribute__((no_sanitize("address"))) static void copy_stack(struct snapshot *snapshot,
                                                               const struct signal_stack *room)
{
    enum { PAGE = 4096 };
    uintptr_t sp = snapshot->registers.sp,
              end = sp >= room->low && sp < room->high ? room->high : (sp + PAGE - 1) / PAGE * PAGE;
    size_t size = 0;

    for (; sp % sizeof sp == 0 && size < SNAPSHOT_BYTES && sp + size < end; size += sizeof sp) {
        if ((!size || (sp + size) % PAGE == 0) && !readable_at(sp + size))
            break;

        uintptr_t value = *(const volatile uintptr_t *)(sp + size);

        memcpy(snapshot->stack + size, &value, sizeof value);
    }
    snapshot->size = size;
}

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
    copy_stack(snapshot, timers[index].room);
    timers[index].is_full = true;
    errno = saved;
}

static bool kernel_is_quiet(void)
{
    return kernel_version() >= KERNEL_RELEASE(ARCH_QUIET_TIMERS_MAJOR, ARCH_QUIET_TIMERS_MINOR);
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
    if (filters_allow(SYS_timer_settime))
        syscall(SYS_timer_settime, timer->id, 0, &period, NULL);
}

bool timer_may_go_on(void)
{
    return filters_allow(SYS_rt_sigreturn) && filters_allow(SYS_timer_delete);
}

static bool may_create(void)
{
    return timer_may_go_on() && filters_allow(SYS_timer_settime) && filters_allow(SYS_timer_create);
}

/* A thread may have deleted it already. Linux counts ids upwards, so the id is no other timer's. */
static void close_timer(void *handle)
{
    struct cpu_timer *timer = handle;

    if (!timer->is_revoked && !filters_allow(SYS_timer_delete))
        return;
    if (!timer->is_revoked)
        syscall(SYS_timer_delete, timer->id);
    timer->thread = 0;
}

static void *open_timer(uint32_t thread, const struct signal_stack *room, uint64_t period_ns)
{
    int index = 0, id;

    while (index < TIMERS && timers[index].thread)
        index++;

    struct sigevent event = {.sigev_value.sival_int = index,
                             .sigev_signo = SETXID_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)thread};

    if (index == TIMERS || !room->has_room || !install_handler() || !may_create() ||
        syscall(SYS_timer_create, clock_of_thread(thread), &event, &id) != 0)
        return NULL;

    struct cpu_timer *timer = &timers[index];

    owner = getpid();
    timer->id = id;
    timer->room = room;
    timer->period_ns = 0;
    timer->is_full = timer->is_revoked = false;
    timer->thread = thread;

    /* A thread that gives up its room after this look will find the timer. */
    if (!room->has_room) {
        close_timer(timer);
        return NULL;
    }
    ask(timer, period_ns);
    return timer;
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

void timer_revoke(uint32_t thread)
{
    for (struct cpu_timer *timer = timers; timer < timers + TIMERS; timer++) {
        uint32_t target = timer->thread;

        if (target && (!thread || target == thread) && !timer->is_revoked && getpid() == owner) {
            syscall(SYS_timer_delete, timer->id);
            timer->is_revoked = true;
        }
    }
}

bool timer_is_revoked(const void *handle)
{
    return ((const struct cpu_timer *)handle)->is_revoked;
}

/* Only what is in use is written, so that a child copies no page for the rest. */
void timer_after_fork(void)
{
    for (struct cpu_timer *timer = timers; timer < timers + TIMERS; timer++)
        if (timer->thread)
            timer->thread = 0;
}

const struct snapshot_source timer_source = {open_timer, ask, take, close_timer};
