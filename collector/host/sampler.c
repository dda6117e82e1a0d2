#include "collector/host/sampler.h"

#include "collector/host/pace.h"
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

/* A program that ends sooner than this never sees libunwind loaded on the sampler's account. */
#define FIRST_PERIOD_NS (10 * NS_PER_MS)

static struct watched watched[WATCHED_THREADS];

static struct {
    bool is_set_up, has_files, can_walk;
    atomic_bool has_told;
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
    state.period_ns = PACE_SHORTEST_NS;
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
