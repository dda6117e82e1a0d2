#include "collector/host/sampler.h"

#include "collector/host/spare.h"
#include "collector/host/walk.h"
#include "collector/host/watched.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "collector/stacks/python.h"
#include "common/util/heat.h"
#include "common/util/worker.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>

enum { WATCHED_THREADS = 32 };

/* The period grows with the run, so that the number of samples grows only with its logarithm. */
enum { SAMPLES_PER_AGE = 2000, LIGHT_SAMPLES_PER_AGE = 500 };

/* The sampler's CPU time stays within an allowance and this part of the run, or of a spare core. */
enum { BUDGET_DIVISOR = 200, SPARE_BUDGET_DIVISOR = 100 };

#define ALLOWANCE_NS (30 * NS_PER_MS)
/* In a virtual machine a snapshot takes about 25 us from the thread. */
#define SHORTEST_PERIOD_NS (5 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_S

/* A program that ends sooner than this never sees libunwind loaded on the sampler's account. */
#define FIRST_PERIOD_NS (10 * NS_PER_MS)

static struct watched watched[WATCHED_THREADS];

static struct {
    bool is_set_up, has_files, can_walk;
    atomic_bool has_told;
    uint64_t last_tick, sampled_ns, period_ns, cpu_ns, cost_ns, random;
    uint64_t budget_ns;
} state;

static void tick(void *unused);
static void wind_up(void *unused);

static struct worker sampler = {.tick = tick, .at_stop = wind_up};

/* With descriptors of its own, this thread can neither shift the program's numbers nor lose its
 * own. */
static bool leave_descriptors(void)
{
    enum { CLOSE_RANGE = 436, AND_UNSHARE = 2 };

    if (syscall(CLOSE_RANGE, 0U, ~0U, AND_UNSHARE) == 0)
        return true;

    /* Before Linux 5.9. The copies must go, or they would keep the program's pipes open. */
    DIR *folder = unshare(CLONE_FILES) == 0 ? opendir("/proc/thread-self/fd") : NULL;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (entry->d_name[0] != '.' && fd != dirfd(folder))
            close(fd);
    }
    return folder && closedir(folder) == 0;
}

static void set_up(void)
{
    this_thread.is_inside = true;
    this_thread.writes_early = true;
    state.is_set_up = true;
    state.budget_ns = ALLOWANCE_NS;
    state.has_files = leave_descriptors();
    state.can_walk = state.has_files && walk_load();
    state.cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* Once the trace is open, it learns what this system has allowed. */
static void tell(void)
{
    const struct watched *first = &watched[0];

    if (state.has_told || !recorder_is_open())
        return;
    state.has_told = true;
    if (!state.has_files)
        recorder_progress()->measured &= ~(uint64_t)MEASURED_HOST;
    if (!state.has_files)
        note_write(
            NOTE_NO_HOST_SAMPLES,
            "this system does not let a thread have descriptors of its own, which sampling needs");
    else if (!state.can_walk)
        note_write(NOTE_NO_HOST_SAMPLES,
                   ARCH_UNWIND_LIBRARY " could not be loaded, so samples have only Python frames");
    else if (first->is_open && !first->source)
        note_write(NOTE_NO_HOST_SAMPLES, "this system allows neither perf events nor quiet timers, "
                                         "so a running thread's samples have only Python frames");
    else if (first->is_open && first->state_fd < 0)
        note_write(
            NOTE_NO_HOST_SAMPLES,
            "/proc does not show blocked threads here, so their samples have only Python frames");
}

/* The wait is drawn at random, so that a loop's rhythm cannot hide a line. */
static void choose_period(uint64_t elapsed_ns)
{
    enum { SMOOTHING = 8 };
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint64_t period =
        state.sampled_ns / (process.settings.light ? LIGHT_SAMPLES_PER_AGE : SAMPLES_PER_AGE);
    uint64_t divisor =
        state.has_files && spare_core_exists() ? SPARE_BUDGET_DIVISOR : BUDGET_DIVISOR;

    state.cost_ns = (state.cost_ns * (SMOOTHING - 1) + cpu - state.cpu_ns) / SMOOTHING;
    state.budget_ns = since(cpu - state.cpu_ns, state.budget_ns + elapsed_ns / divisor);
    state.cpu_ns = cpu;
    if (state.budget_ns > ALLOWANCE_NS)
        state.budget_ns = ALLOWANCE_NS;
    if (state.budget_ns < ALLOWANCE_NS / 4 && period < state.cost_ns * divisor)
        period = state.cost_ns * divisor;
    period = period < SHORTEST_PERIOD_NS  ? SHORTEST_PERIOD_NS
             : period > LONGEST_PERIOD_NS ? LONGEST_PERIOD_NS
                                          : period;
    state.period_ns = period;
    state.random = state.random * UINT64_C(6364136223846793005) + 1;
    sampler.period_ns = period / 2 + (state.random >> 32) % period;
}

static void tick(void *unused)
{
    uint64_t now = recorder_now(), elapsed = since(state.last_tick, now);

    (void)unused;
    state.last_tick = now;
    if (!state.is_set_up)
        set_up();
    if (state.has_files && window_is_open(now)) {
        python_attach();
        if (!watched[0].python)
            watched[0].python = python_first_thread();
        state.sampled_ns += elapsed;
        watched_sample_all(watched, WATCHED_THREADS, elapsed, state.period_ns);
    }
    tell();
    choose_period(elapsed);
}

static void wind_up(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < WATCHED_THREADS; i++)
        watched_close(&watched[i]);
    state.is_set_up = false;
}

static bool is_wanted(void)
{
    return !process.settings.skips_host && process.settings.level >= 2;
}

static bool start_thread(void)
{
    watched[0].id = (uint32_t)getpid();
    state.last_tick = recorder_now();
    state.period_ns = SHORTEST_PERIOD_NS;
    sampler.period_ns = FIRST_PERIOD_NS;
    return worker_start(&sampler, "cuprof-sample");
}

void sampler_start(void)
{
    if (!is_wanted())
        return;
    if (!state.has_told || state.has_files)
        recorder_progress()->measured |= MEASURED_HOST;
    if (sampler.has_thread || start_thread())
        return;
    recorder_progress()->measured &= ~(uint64_t)MEASURED_HOST;
    note_write(NOTE_NO_HOST_SAMPLES, "no thread could be started to take samples");
}

void sampler_stop(uint64_t patience_ns)
{
    worker_stop(&sampler, patience_ns);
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
    if (thread->watched)
        atomic_store_explicit(&thread->watched->python, python_this_thread(), memory_order_relaxed);
}

void sampler_after_fork(void)
{
    memset(watched, 0, sizeof watched);
    memset(&state, 0, sizeof state);
    sampler = (struct worker){.tick = tick, .at_stop = wind_up};
    this_thread.watched = NULL;
}
