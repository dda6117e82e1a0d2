#include "collector/host/sampler.h"

#include "collector/host/loader_workers.h"
#include "collector/host/pace.h"
#include "collector/host/spare.h"
#include "collector/host/timer.h"
#include "collector/host/walk.h"
#include "collector/host/watched.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/sample_source.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "collector/stacks/foreign_memory.h"
#include "collector/stacks/python.h"
#include "collector/stacks/python_attach.h"
#include "common/util/filters.h"
#include "common/util/heat.h"
#include "common/util/patience.h"
#include "common/util/readable.h"
#include "common/util/worker.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>

enum { WATCHED_THREADS = 32 };

/* A program that ends sooner than this never sees libunwind loaded on the sampler's account. */
#define FIRST_PERIOD_NS (10 * NS_PER_MS)

#define RESTING_PERIOD_NS (200 * NS_PER_MS)
#define PATIENCE_NS NS_PER_S

static struct watched watched[WATCHED_THREADS];

static struct {
    bool has_begun, is_set_up, has_files, can_read, can_walk, is_loader_worker;
    atomic_bool has_told;
    pid_t pid;
    uint64_t last_tick, sampled_ns, period_ns, cpu_ns, random;
    struct pace pace;
} state;

static void tick(void *unused);
static void wind_up(void *unused);

static struct worker sampler = {.tick = tick, .at_stop = wind_up};

/* With descriptors of its own, this thread can neither shift the program's numbers nor lose its
 * own. */
static bool leave_descriptors(void)
{
    enum { AND_UNSHARE = 2 };

    if (filters_allow(SYS_close_range) && syscall(SYS_close_range, 0U, ~0U, AND_UNSHARE) == 0)
        return true;

    /* Before Linux 5.9. The copies must go, or they would keep the program's pipes open. */
    DIR *folder = filters_allow(SYS_unshare) && unshare(CLONE_FILES) == 0
                      ? opendir("/proc/thread-self/fd")
                      : NULL;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (entry->d_name[0] != '.' && fd != dirfd(folder))
            close(fd);
    }
    return folder && closedir(folder) == 0;
}

/* While the thread that started it waits, and so can neither open a file nor install a filter. */
static void begin(void)
{
    this_thread.is_inside = true;
    this_thread.writes_early = true;
    state.has_begun = true;
    state.has_files = leave_descriptors();
    state.can_read = state.has_files && foreign_open();
    sampler.period_ns = FIRST_PERIOD_NS;
}

static void set_up(void)
{
    state.is_set_up = true;
    state.can_walk = state.has_files && walk_load();
    python_attach();
    state.cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static const char *shortfall_of(const struct watched *thread)
{
    if (watched_lacks_source(thread) && thread->room.has_room)
        return "this system allows neither perf events nor quiet timers, so a running thread's "
               "samples have only Python frames";
    if (watched_lacks_source(thread) && thread->has_run_unseen)
        return "there are no perf events, and a thread has no signal stack large enough for a "
               "timer, so its samples have only Python frames while it runs";
    if (thread == watched && thread->is_open && thread->state_fd < 0)
        return "/proc does not show blocked threads here, so their samples have only Python frames";
    return NULL;
}

static const char *shortfall(void)
{
    const char *reason = NULL;

    if (!state.has_files)
        return "this system does not let a thread have descriptors of its own, which sampling "
               "needs";
    if (!state.can_read)
        return "this system gives no pipe through which to read a thread's frames, so samples lack "
               "them";
    if (!state.can_walk)
        return ARCH_UNWIND_LIBRARY " could not be loaded, so samples have only Python frames";
    for (size_t i = 0; !reason && i < WATCHED_THREADS; i++)
        reason = shortfall_of(&watched[i]);
    return reason;
}

/* Once the trace is open, it learns of the first thing that this system has not allowed. */
static void tell(void)
{
    const char *reason = state.has_told || !recorder_is_open() ? NULL : shortfall();

    if (!reason)
        return;
    state.has_told = true;
    if (!state.has_files)
        recorder_progress()->measured &= ~(uint64_t)MEASURED_HOST;
    note_write(NOTE_NO_HOST_SAMPLES, "%s", reason);
}

/* The wait is drawn at random, so that a loop's rhythm cannot hide a line. */
static void choose_period(uint64_t elapsed_ns)
{
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    const struct pace_look look = {.cost_ns = cpu - state.cpu_ns,
                                   .elapsed_ns = elapsed_ns,
                                   .sampled_ns = state.sampled_ns,
                                   .is_light = process.settings.light,
                                   .has_spare_core = state.has_files && spare_core_exists()};
    uint64_t period = pace_after(&state.pace, &look);

    state.cpu_ns = cpu;
    state.period_ns = period;
    state.random = state.random * UINT64_C(6364136223846793005) + 1;
    sampler.period_ns = period / 2 + (state.random >> 32) % period;
}

/*
 * A DataLoader's worker is its parent's to sample, until it gives the GPU work itself. It takes one
 * more sample first, by which a reader knows it.
 */
static bool should_rest(void)
{
    enum { CHECK_PERIOD = 8 };

    if (recorder_progress()->launches)
        return false;
    if (state.is_loader_worker) {
        watched_close(watched);
        return true;
    }
    state.is_loader_worker =
        state.can_read && thread_sample(CHECK_PERIOD) && loader_workers_include(watched);
    return false;
}

static void tick(void *unused)
{
    uint64_t now = recorder_now(), elapsed = since(state.last_tick, now);

    (void)unused;
    if (!state.has_begun) {
        begin();
        return;
    }
    state.last_tick = now;
    if (!state.is_set_up)
        set_up();
    if (should_rest()) {
        sampler.period_ns = RESTING_PERIOD_NS;
        return;
    }
    if (state.has_files && window_is_open(now)) {
        python_attach_if_expected();
        if (!watched[0].python)
            watched[0].python = python_first_thread();
        state.sampled_ns += elapsed;
        watched_sample_all(watched, WATCHED_THREADS, elapsed, state.period_ns);
        loader_workers_sample(watched, WATCHED_THREADS, elapsed);
    }
    tell();
    choose_period(elapsed);
}

static void wind_up(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < WATCHED_THREADS; i++)
        watched_close(&watched[i]);
    if (state.has_begun)
        foreign_close();
    state.has_begun = state.is_set_up = false;
}

static bool is_wanted(void)
{
    return !process.settings.skips_host && process.settings.level >= 2;
}

static bool start_thread(void)
{
    state.pid = getpid();
    watched[0].id = (uint32_t)state.pid;
    state.last_tick = recorder_now();
    state.period_ns = PACE_SHORTEST_NS;
    sampler.period_ns = 0;

    struct patience patience = {PATIENCE_NS};
    uint64_t ticks = sampler.ticks_ended;

    if (!worker_start(&sampler, "cuprof-sample"))
        return false;
    while (sampler.ticks_ended == ticks && patience_nap(&patience))
        continue;
    return true;
}

/* What a look needs, whatever its sources. */
static bool is_allowed(void)
{
    static const long calls[] = {SYS_openat, SYS_pread64, SYS_writev, SYS_reading_a_link,
                                 SYS_clock_gettime};

    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (!filters_allow(calls[i]))
            return false;
    return true;
}

static void note_filter(void)
{
    note_write(NOTE_NO_HOST_SAMPLES, "a seccomp filter forbids system calls that sampling needs");
}

/* Lets the first thread be sampled even if it never calls CUDA itself. */
static void prepare_first_thread(void)
{
    if (is_wanted() && thread_id() == (uint32_t)getpid())
        signal_stack_prepare(&watched[0].room);
}

static void start(void)
{
    if (!is_wanted())
        return;
    if (!is_allowed()) {
        note_filter();
        return;
    }
    prepare_first_thread();
    if (!state.has_told || state.has_files)
        recorder_progress()->measured |= MEASURED_HOST;
    if (sampler.has_thread || start_thread())
        return;
    recorder_progress()->measured &= ~(uint64_t)MEASURED_HOST;
    note_write(NOTE_NO_HOST_SAMPLES, "no thread could be started to take samples");
}

/* Before the trace is open, the program may need to have one thread. Later, it is exiting. */
static void stop(uint64_t patience_ns)
{
    if (recorder_is_open())
        worker_stop(&sampler, patience_ns);
    else
        worker_remove(&sampler, patience_ns);
}

COLD void sampler_watch(void)
{
    struct thread_state *thread = &this_thread;

    for (size_t i = 0; !thread->watched && is_wanted() && i < WATCHED_THREADS; i++) {
        uint32_t id = 0;

        if (i ? atomic_compare_exchange_strong(&watched[i].id, &id, thread_id())
              : watched[i].id == thread_id())
            thread->watched = &watched[i];
    }
    if (!thread->watched)
        return;
    signal_stack_prepare(&thread->watched->room);
    atomic_store_explicit(&thread->watched->python, python_this_thread(), memory_order_relaxed);
}

int sampler_change_signal_stack(const stack_t *stack, stack_t *former, sigaltstack_function change)
{
    int saved = errno;

    if (stack && !readable_at((uintptr_t)stack))
        return change(stack, former);
    if (stack && !signal_stack_suits(stack) && signal_stack_withdraw())
        timer_revoke(thread_id());
    errno = saved;
    return signal_stack_change(stack, former, change);
}

/*
 * The filter may be for every thread. So the sampler first gets a look in which to open its
 * sources, and then one that shows it to be out of the calls that are about to become fatal.
 */
void sampler_before_filter(syscall_set fatal)
{
    bool is_threatened = fatal && sampler.has_thread && state.pid == getpid();

    if (is_threatened)
        worker_await_tick(&sampler, PATIENCE_NS);
    filters_add(fatal, worker_count());
    if (!is_threatened)
        return;
    worker_await_tick(&sampler, PATIENCE_NS);
    if (!is_allowed() || !timer_may_go_on())
        timer_revoke(0);
    if (is_allowed())
        return;
    worker_remove(&sampler, PATIENCE_NS);
    note_filter();
}

static void after_fork(void)
{
    signal_stack_after_fork();
    timer_after_fork();
    memset(watched, 0, sizeof watched);
    memset(&state, 0, sizeof state);
    sampler = (struct worker){.tick = tick, .at_stop = wind_up};
    this_thread.watched = NULL;
}

const struct sample_source host_source = {.prepare = prepare_first_thread,
                                          .start_thread = start,
                                          .stop_thread = stop,
                                          .after_fork = after_fork};
