#include "collector/nvml/gpu_reader.h"

#include "collector/cupti/devices.h"
#include "collector/nvml/library.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "common/util/invariant.h"

#include <math.h>
#include <stdio.h>

/*
 * The GPU publishes a sample every GAUGE_PERIOD_NS, and until then NVML gives the last one again.
 * Asking a little early, and again if need be, shows when each came.
 */
#define EARLY_NS NS_PER_MS
#define RETRY_NS (5 * NS_PER_MS)
#define LONGEST_SILENCE_NS (2 * NS_PER_S)

/* Energy and clocks take 5 ms, in which the program's allocations wait. Its launches do not. */
#define FIRST_POWER_PERIOD_NS (250 * NS_PER_MS)
#define POWER_PERIOD_NS NS_PER_S

static struct gpu_reader {
    bool has_tried, has_gauges;
    nvml_device device; /* NULL if nothing can be read */
    nvml_sample earlier, later;
    enum { NO_SAMPLE, SAMPLE_OF_UNKNOWN_AGE, TIMED_SAMPLE } held; /* in `earlier` */
    uint64_t sample_time, sample_due, retries;
    uint64_t shared_time; /* when another process was last seen */
    uint64_t power_time, power_period;
    unsigned long long millijoules; /* 0 if it was not read */
    unsigned top_megahertz;
} readers[TRACE_MAX_DEVICES];

/* One reading gives at most two records of use and one of power. */
static struct {
    struct record records[3];
    size_t count;
} taken;

static void keep(const struct record *record)
{
    INVARIANT(taken.count < sizeof taken.records / sizeof *taken.records);
    taken.records[taken.count++] = *record;
}

void gpu_reader_write(void)
{
    for (size_t i = 0; i < taken.count; i++)
        recorder_write(&taken.records[i]);
    taken.count = 0;
}

static nvml_result find(const char *kind, uint32_t ordinal, nvml_device *device)
{
    const char *hex = devices_uuid(ordinal);
    char uuid[48];

    snprintf(uuid, sizeof uuid, "%s-%.8s-%.4s-%.4s-%.4s-%.12s", kind, hex, hex + 8, hex + 12,
             hex + 16, hex + 20);
    return nvml.DeviceGetHandleByUUID(uuid, device);
}

static bool open_gauges(struct gpu_reader *reader, uint32_t ordinal)
{
    struct nvml_support support = {NVML_SUPPORT_VERSION};
    nvml_result result = nvml.GpmQueryDeviceSupport(reader->device, &support);

    if (result == NVML_NOT_OFFERED || (result == NVML_OK && !support.is_supported)) {
        note_write(NOTE_NO_GAUGES, "GPU %u does not offer it, which takes Hopper or later",
                   ordinal);
        return false;
    }
    if (result == NVML_OK)
        result = nvml.GpmSampleAlloc(&reader->earlier);
    if (result == NVML_OK)
        result = nvml.GpmSampleAlloc(&reader->later);
    if (result != NVML_OK)
        note_write(NOTE_NO_GAUGES, "NVML refused for GPU %u (%s)", ordinal,
                   nvml.ErrorString(result));
    return result == NVML_OK;
}

static void open_reader(struct gpu_reader *reader, uint32_t ordinal)
{
    nvml_device device;
    nvml_result result = find("GPU", ordinal, &device);

    reader->has_tried = true;
    if (result == NVML_OK) {
        reader->device = device;
        reader->has_gauges = open_gauges(reader, ordinal);
    } else if (find("MIG", ordinal, &device) == NVML_OK) {
        note_write(NOTE_NO_GAUGES, "GPU %u is a MIG instance", ordinal);
        keep(&(struct record){RECORD_GPU_POWER,
                              .gpu_power = {.time = recorder_now(), .device = ordinal}});
    } else {
        note_write(NOTE_NO_GAUGES, "NVML did not find GPU %u (%s)", ordinal,
                   nvml.ErrorString(result));
    }
}

enum sample_news { SAME_SAMPLE, GOOD_SAMPLE, IMPOSSIBLE_SAMPLE };

static enum sample_news compare_samples(const struct gpu_reader *reader, struct record_gpu_use *use)
{
    static struct nvml_metrics metrics;
    const struct {
        unsigned id;
        uint64_t *share;
    } gauges[] = {
        {NVML_MEMORY, &use->memory},
        {NVML_TENSOR, &use->tensor},
        {NVML_FP64, &use->fp64},
        {NVML_FP32, &use->fp32},
        {NVML_FP16, &use->fp16},
        {NVML_INTEGER, &use->integer},
        {NVML_MULTIPROCESSORS, &use->multiprocessors},
        {NVML_OCCUPANCY, &use->occupancy},
    };

    metrics.version = NVML_METRICS_VERSION;
    metrics.count = sizeof gauges / sizeof *gauges;
    metrics.earlier = reader->earlier;
    metrics.later = reader->later;
    for (unsigned i = 0; i < metrics.count; i++)
        metrics.at[i] = (struct nvml_metric){gauges[i].id};
    if (nvml.GpmMetricsGet(&metrics) != NVML_OK)
        return SAME_SAMPLE;
    for (unsigned i = 0; i < metrics.count; i++) {
        double share = metrics.at[i].percent / 100;

        if (metrics.at[i].result != NVML_OK || isnan(share))
            return SAME_SAMPLE;
        /* The GPU's stamps of time are a little uneven, so a share may overshoot by that much. */
        if (share < 0 || share > 1.1)
            return IMPOSSIBLE_SAMPLE;
        *gauges[i].share = share < 1 ? (uint64_t)(share * WHOLE_GAUGE + 0.5) : WHOLE_GAUGE;
    }
    return GOOD_SAMPLE;
}

/* A container has pids of its own, so the processes are counted and not named. */
static void look_for_others(struct gpu_reader *reader)
{
    unsigned count = 0;

    if (nvml.DeviceGetComputeRunningProcesses_v3(reader->device, &count, NULL) ==
            NVML_TOO_FEW_PLACES &&
        count > 1)
        reader->shared_time = recorder_now();
}

static bool was_shared_since(const struct gpu_reader *reader, uint64_t time)
{
    return reader->shared_time && reader->shared_time >= time;
}

static void keep_mark(uint32_t ordinal, uint64_t time)
{
    keep(&(struct record){RECORD_GPU_USE, .gpu_use = {time, .device = ordinal}});
}

static void hold_later(struct gpu_reader *reader)
{
    nvml_sample former = reader->earlier;

    reader->earlier = reader->later;
    reader->later = former;
}

static void take_sample(struct gpu_reader *reader, struct record_gpu_use use, bool is_good)
{
    uint32_t ordinal = (uint32_t)use.device;

    /* Had this thread woken in time, it would have seen the sample then. */
    use.time -= since(reader->sample_due, use.time) % GAUGE_PERIOD_NS;
    use.duration = since(reader->sample_time, use.time);
    look_for_others(reader);
    use.is_shared = was_shared_since(reader, since(GAUGE_PERIOD_NS, reader->sample_time));
    if (reader->held != TIMED_SAMPLE)
        keep_mark(ordinal, since(GAUGE_PERIOD_NS, use.time));
    if (reader->held == TIMED_SAMPLE && is_good) {
        recorder_progress()->measured |= MEASURED_GAUGES;
        keep(&(struct record){RECORD_GPU_USE, .gpu_use = use});
    } else {
        keep_mark(ordinal, use.time);
    }
    hold_later(reader);
    reader->held = TIMED_SAMPLE;
    reader->retries = 0;
    reader->sample_time = use.time;
    reader->sample_due = use.time + GAUGE_PERIOD_NS - EARLY_NS;
}

static void read_gauges(struct gpu_reader *reader, uint32_t ordinal)
{
    struct record_gpu_use use = {recorder_now(), .device = ordinal};
    nvml_result result = nvml.GpmSampleGet(reader->device, reader->later);

    if (result != NVML_OK || reader->retries > LONGEST_SILENCE_NS / RETRY_NS) {
        note_write(NOTE_NO_GAUGES, "NVML gave no sample of GPU %u (%s)", ordinal,
                   result == NVML_OK ? "its counters stand still" : nvml.ErrorString(result));
        reader->has_gauges = false;
        return;
    }

    enum sample_news news = reader->held == NO_SAMPLE ? SAME_SAMPLE : compare_samples(reader, &use);

    if (news != SAME_SAMPLE) {
        take_sample(reader, use, news == GOOD_SAMPLE);
        return;
    }
    if (reader->held == NO_SAMPLE) {
        hold_later(reader);
        reader->held = SAMPLE_OF_UNKNOWN_AGE;
    }
    reader->retries++;
    reader->sample_due = use.time + RETRY_NS;
}

static uint64_t reasons_in(unsigned long long given)
{
    static const unsigned bits[THROTTLE_REASONS] = {
        [THROTTLE_POWER] = NVML_FOR_POWER,
        [THROTTLE_HEAT] = NVML_FOR_HEAT | NVML_FOR_GREAT_HEAT,
        [THROTTLE_HARDWARE] = NVML_FOR_HARDWARE | NVML_FOR_SUPPLY,
        [THROTTLE_SETTING] = NVML_FOR_SETTING | NVML_FOR_GROUP,
    };
    uint64_t reasons = 0;

    for (enum throttle_reason reason = 0; reason < THROTTLE_REASONS; reason++)
        reasons |= given & bits[reason] ? 1U << reason : 0;
    return reasons;
}

static void read_clock(struct gpu_reader *reader, struct record_gpu_power *power)
{
    unsigned long long given;
    unsigned megahertz = 0;

    if (nvml.DeviceGetCurrentClocksThrottleReasons(reader->device, &given) != NVML_OK)
        return;
    power->has_reasons = true;
    power->reasons = reasons_in(given);
    if (!power->reasons)
        return;
    if (!reader->top_megahertz)
        nvml.DeviceGetMaxClockInfo(reader->device, NVML_MULTIPROCESSOR_CLOCK,
                                   &reader->top_megahertz);
    nvml.DeviceGetClockInfo(reader->device, NVML_MULTIPROCESSOR_CLOCK, &megahertz);
    power->megahertz = megahertz;
    power->top_megahertz = reader->top_megahertz;
}

static void read_power(struct gpu_reader *reader, uint32_t ordinal, bool with_clock)
{
    struct record_gpu_power power = {recorder_now(), .device = ordinal};
    unsigned long long millijoules = 0;

    nvml.DeviceGetTotalEnergyConsumption(reader->device, &millijoules);
    look_for_others(reader);
    power.duration = reader->power_time ? since(reader->power_time, power.time) : 0;
    power.is_shared = was_shared_since(reader, reader->power_time);
    power.has_energy = reader->millijoules && millijoules >= reader->millijoules;
    power.millijoules = power.has_energy ? millijoules - reader->millijoules : 0;
    if (with_clock)
        read_clock(reader, &power);
    keep(&(struct record){RECORD_GPU_POWER, .gpu_power = power});
    reader->power_time = power.time;
    reader->millijoules = millijoules;
}

uint64_t gpu_reader_read(uint32_t ordinal)
{
    struct gpu_reader *reader = &readers[ordinal];

    if (!reader->has_tried)
        open_reader(reader, ordinal);
    if (!reader->device)
        return UINT64_MAX;
    if (reader->has_gauges && recorder_now() >= reader->sample_due)
        read_gauges(reader, ordinal);
    if (recorder_now() >= reader->power_time + reader->power_period) {
        read_power(reader, ordinal, reader->power_time);
        if (reader->power_period < POWER_PERIOD_NS)
            reader->power_period += FIRST_POWER_PERIOD_NS;
    }

    uint64_t power_due = reader->power_time + reader->power_period;

    return reader->has_gauges && reader->sample_due < power_due ? reader->sample_due : power_due;
}

/* The counter moves no more often than the gauges do. An idle GPU's clock says nothing. */
void gpu_reader_finish(uint32_t ordinal)
{
    struct gpu_reader *reader = &readers[ordinal];

    if (reader->millijoules && recorder_now() >= reader->power_time + GAUGE_PERIOD_NS)
        read_power(reader, ordinal, false);
}
