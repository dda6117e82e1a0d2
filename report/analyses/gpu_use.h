/*
 * What NVML read of each GPU, set beside the work that ran meanwhile. bounds.h says what follows
 * for each kernel.
 *
 * A reading is of the whole GPU, and is late by an unknown part of a period. So readings are added
 * up until the work at both ends of their stretch is alike, when that delay makes no difference.
 */
#pragma once

#include "report/analyses/analysis.h"
#include "report/analyses/unsettled.h"

/* Each is a share of its peak. Digests hold these numbers: append, never reorder. */
enum gauge {
    GAUGE_MEMORY,
    GAUGE_TENSOR,
    GAUGE_FP64,
    GAUGE_FP32,
    GAUGE_FP16,
    GAUGE_INTEGER,
    GAUGE_MULTIPROCESSORS, /* that held a warp. From here on, a high share limits nothing */
    GAUGE_OCCUPANCY,
    GAUGES,
};

enum { MOST_RUNNING = 16, MIX_PARTS = 24, KEPT_MIXES = 256 };

/* One such stretch of one GPU. */
struct mix {
    uint64_t busy_ns;
    uint64_t peak_ns[GAUGES]; /* how long the unit's work would have taken at its peak */
    size_t count;
    struct mix_part {
        const struct kernel *kernel;
        uint64_t ns;
    } parts[MIX_PARTS]; /* the longest */
};

/* Kernels that run side by side share the time equally. */
struct kernel_use {
    uint64_t ns;
    uint64_t beside_ns;   /* of that, while another kernel ran */
    uint64_t measured_ns; /* of that, in stretches that count */
};

struct device_use {
    /* Of the stretches that count. Copies to and from the GPU occupy no unit, and are not busy. */
    uint64_t busy_ns, peak_ns[GAUGES];
    uint64_t shared_ns; /* busy time whose readings do not count, for another process's sake */

    uint64_t energy_ns, millijoules;
    uint64_t metered_busy_ns; /* of `energy_ns` */

    /* In busy time: all whose clock was read, that with a lowered clock, and that by reason. */
    uint64_t clocked_ns, throttled_ns, throttled_by[THROTTLE_REASONS];
    double throttled_cycles;
    uint64_t top_megahertz;

    /* Until the end. */
    uint64_t swept, copying_until;
    size_t running_count;
    struct running_kernel {
        const struct kernel *kernel;
        uint64_t end;
        struct kernel_use *use; /* its entries in the two tables by kernel */
        struct unsettled *time;
    } running[MOST_RUNNING];
    uint64_t last_reading, stretch_peak_ns[GAUGES];
    uint64_t last_busy_ns; /* between the last two readings */
    /* The memory's work for copies to and from the GPU, as time at its peak. */
    uint64_t unread_copied_ns, last_copied_ns, stretch_copied_ns;
    bool is_tail_known;
    struct unsettled all;
    SIDE_TABLE(struct unsettled) by_kernel;
    uint64_t busy_at_power, covered_at_power;
    bool had_strangers; /* since the last reading of power */
};

struct gpu_use {
    SIDE_TABLE(struct device_use) by_device;
    SIDE_TABLE(struct kernel_use) by_kernel;
    VEC(struct mix) mixes; /* a fair sample of those that count */
    uint64_t mix_count;
    uint64_t resumed; /* when recording was last switched on or off */
};

/* In parts of WHOLE_GAUGE. */
uint64_t gpu_use_reading(const struct record_gpu_use *read, enum gauge gauge);

/* The reason that lowered the clock for longest. */
enum throttle_reason gpu_use_main_throttle(const struct device_use *device);

/* The same, as "power", "heat", "hardware" or "setting". NULL if the clock was never lowered. */
const char *gpu_use_throttle_name(const struct device_use *device);

extern const struct analysis gpu_use_analysis;
