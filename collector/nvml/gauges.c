#include "collector/nvml/gauges.h"

#include "collector/cupti/devices.h"
#include "collector/nvml/gpu_reader.h"
#include "collector/nvml/library.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/sample_source.h"
#include "collector/recording/thread.h"
#include "common/util/filters.h"
#include "common/util/patience.h"
#include "common/util/worker.h"

#include <pthread.h>
#include <string.h>

/* A program that ends this soon after its first context never loads NVML. */
#define DELAY_NS (25 * NS_PER_MS)
#define PATIENCE_NS (2 * NS_PER_S)

/* Enough for the last reading of energy. Exit does no harm to a call that is still under way. */
#define EXIT_PATIENCE_NS (10 * NS_PER_MS)

static _Atomic enum { WAITING, OPENING, READING, ENDED } stage;
static atomic_bool is_barred, is_in_nvml;
static atomic_uint forks;
static pid_t owner;

static void tick(void *unused);
static void wind_up(void *unused);

static struct worker worker = {.tick = tick, .at_stop = wind_up, .period_ns = GAUGE_PERIOD_NS};

/* uname is an uncommon call, and so is not allowed under a filter of which nothing is known. */
static bool is_allowed(void)
{
    return !is_barred && filters_allow(SYS_ioctl) && filters_allow(SYS_openat) &&
           filters_allow(SYS_uname);
}

/* Returns whether NVML may be called. Either way, `leave` must follow. */
static bool enter(void)
{
    this_thread.is_inside = true;
    is_in_nvml = true;
    if (forks || stage == ENDED)
        return false;
    if (is_allowed())
        return true;
    note_write(NOTE_NO_GAUGES, "a seccomp filter might end the process for NVML's calls");
    stage = ENDED;
    return false;
}

/* A fork waits for NVML. From a signal handler it may hold the trace's lock, so writing comes
 * after. */
static void leave(void)
{
    is_in_nvml = false;
    gpu_reader_write();
}

/* Returns when the next reading is due. */
static uint64_t read_one(uint32_t ordinal)
{
    uint64_t due = recorder_now() + DELAY_NS;

    if (enter()) {
        if (stage == OPENING)
            stage = nvml_open() ? READING : ENDED;
        if (stage == READING && worker.is_running)
            due = gpu_reader_read(ordinal);
    }
    leave();
    return due;
}

static bool is_any_used(void)
{
    for (uint32_t ordinal = 0; ordinal < TRACE_MAX_DEVICES; ordinal++)
        if (devices_is_used(ordinal))
            return true;
    return false;
}

/* A GPU that comes into use waits no longer than a period. */
static void tick(void *unused)
{
    uint64_t due = recorder_now() + GAUGE_PERIOD_NS;

    (void)unused;
    if (stage == WAITING) {
        stage = is_any_used() ? OPENING : WAITING;
        worker.period_ns = stage == OPENING ? DELAY_NS : GAUGE_PERIOD_NS;
        return;
    }
    for (uint32_t ordinal = 0; ordinal < TRACE_MAX_DEVICES; ordinal++) {
        uint64_t next = devices_is_used(ordinal) ? read_one(ordinal) : due;

        due = next < due ? next : due;
    }
    worker.period_ns = stage == ENDED ? 3600 * NS_PER_S : since(recorder_now(), due);
}

static void wind_up(void *unused)
{
    (void)unused;
    for (uint32_t ordinal = 0; stage == READING && ordinal < TRACE_MAX_DEVICES; ordinal++) {
        if (enter())
            gpu_reader_finish(ordinal);
        leave();
    }
}

/* NVML itself may fork, to run nvidia-modprobe. */
static void await_outside_nvml(void)
{
    struct patience patience = {(int)thread_id() == worker.thread_id ? 0 : PATIENCE_NS};

    while (is_in_nvml && owner == getpid() && patience_nap(&patience))
        continue;
}

/* The child may use NVML, and must not inherit one of its locks from a thread that it lacks. */
static void before_fork(void)
{
    forks++;
    await_outside_nvml();
}

static void after_fork_in_parent(void)
{
    forks--;
}

void gauges_before_filter(bool kills_listed_calls)
{
    if (!owner || (stage == READING && !kills_listed_calls))
        return;
    is_barred = true;
    await_outside_nvml();
}

/*
 * NVML gets a thread, or the flusher's callers would wait for it. Nor may the flusher start that
 * thread later: pthread_create takes a lock of the loader's, which a thread that exits may hold.
 */
static bool start(void)
{
    const char *named = process.settings.nvml;

    if (process.settings.level < 2)
        return false;
    if (named && strcmp(named, "none") == 0) {
        note_write(NOTE_NO_GAUGES, "--nvml none was given");
        return false;
    }
    owner = getpid();
    if (pthread_atfork(before_fork, after_fork_in_parent, NULL) == 0 &&
        worker_start(&worker, "cuprof-nvml"))
        return true;
    note_write(NOTE_NO_GAUGES, "no thread could be started");
    return false;
}

static void stop(void)
{
    worker_stop(&worker, EXIT_PATIENCE_NS);
}

const struct sample_source gauges_source = {.start = start, .stop = stop};
