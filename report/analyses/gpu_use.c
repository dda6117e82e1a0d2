#include "report/analyses/gpu_use.h"

/* The readings' delay, or a copy's traffic, may account for one part in so many of a mix. */
enum { DOUBT = 20 };

enum throttle_reason gpu_use_main_throttle(const struct device_use *device)
{
    enum throttle_reason most = 0;

    for (enum throttle_reason reason = 0; reason < THROTTLE_REASONS; reason++)
        most = device->throttled_by[reason] > device->throttled_by[most] ? reason : most;
    return most;
}

const char *gpu_use_throttle_name(const struct device_use *device)
{
    static const char *const names[THROTTLE_REASONS] = {"power", "heat", "hardware", "setting"};

    return device->throttled_ns ? names[gpu_use_main_throttle(device)] : NULL;
}

/* Of the kernels that run on a GPU. */
struct running_sum {
    uint64_t first_end;
    size_t working; /* those that do not communicate */
};

static void add_running(struct running_sum *sum, const struct running_kernel *running)
{
    sum->first_end = smaller(sum->first_end, running->end);
    sum->working += !running->kernel->communicates;
}

/* Shares out the time until `next`, and lets go of the kernels that end by then. */
static struct running_sum share_out(struct device_use *device, size_t slice, uint64_t next,
                                    size_t working)
{
    uint64_t ns = since(device->swept, next);
    size_t count = device->running_count, left = count, unserved = working;
    struct running_sum rest = {UINT64_MAX};

    device->all.unread_ns[slice] += ns;
    for (size_t i = count; i-- > 0;) {
        struct running_kernel *running = &device->running[i];
        uint64_t part = (ns + i) / count, own = part;

        /* The gauges see a kernel that communicates, but it takes no busy time from the others. */
        if (working < count && !running->kernel->communicates)
            own = (ns + --unserved) / working;
        running->use->ns += own;
        running->use->beside_ns += count > 1 ? own : 0;
        running->time->unread_ns[slice] += part;
        if (running->end <= next)
            *running = device->running[--left];
        else
            add_running(&rest, running);
    }
    device->running_count = left;
    return rest;
}

static void sweep(struct device_use *device, uint64_t until)
{
    struct running_sum running = {UINT64_MAX};

    for (size_t i = 0; i < device->running_count; i++)
        add_running(&running, &device->running[i]);
    while (device->swept < until &&
           (device->running_count || device->swept < device->copying_until)) {
        uint64_t slice = smaller(since(device->last_reading, device->swept) / PERIOD_SLICE_NS,
                                 PERIOD_SLICES - 1);
        uint64_t next =
            smaller(until, device->running_count ? running.first_end : device->copying_until);

        if (slice < PERIOD_SLICES - 1)
            next = smaller(next, device->last_reading + (slice + 1) * PERIOD_SLICE_NS);
        running = share_out(device, slice, next, running.working);
        device->swept = larger(device->swept, next);
    }
    device->swept = larger(device->swept, until);
}

static struct running_kernel running_of(struct gpu_use *use, struct arena *arena,
                                        struct device_use *device, const struct kernel *kernel,
                                        uint64_t end)
{
    return (struct running_kernel){kernel, end, SIDE_ENTRY(arena, use->by_kernel, kernel->index),
                                   SIDE_ENTRY(arena, device->by_kernel, kernel->index)};
}

static void on_work(struct gpu_use *use, struct replay *replay, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct device_use *device = SIDE_ENTRY(&replay->arena, use->by_device, work->device);
    uint64_t end = smaller(work->start + work->duration, replay->coverage.cut.to);
    size_t at = 0;

    sweep(device, larger(work->start, replay->coverage.cut.from));
    if (!work->shape) {
        const struct record_copy *copy = &event->record->copy;

        if (copy->direction == COPY_DTOD || copy->direction == COPY_SET)
            device->copying_until = larger(device->copying_until, end);
        else
            device->unread_copied_ns += scaled(
                copy->bytes, NS_PER_S, catalog_device(&replay->catalog, work->device)->bandwidth);
        return;
    }
    while (at < device->running_count && device->running[at].kernel != work->shape->kernel)
        at++;
    if (at < device->running_count)
        device->running[at].end = larger(device->running[at].end, end);
    else if (at < MOST_RUNNING)
        device->running[device->running_count++] =
            running_of(use, &replay->arena, device, work->shape->kernel, end);
}

static void add_part(struct mix *mix, struct mix_part part)
{
    struct mix_part *shortest = mix->parts;

    if (mix->count < MIX_PARTS) {
        mix->parts[mix->count++] = part;
        return;
    }
    for (size_t i = 1; i < MIX_PARTS; i++)
        shortest = mix->parts[i].ns < shortest->ns ? &mix->parts[i] : shortest;
    if (part.ns > shortest->ns)
        *shortest = part;
}

/* A hash stands in for chance, so that a digest and a whole trace keep the same ones. */
static void keep(struct gpu_use *use, struct arena *arena, const struct mix *mix)
{
    uint64_t place = XXH3_64bits(&use->mix_count, sizeof use->mix_count) % (use->mix_count + 1);

    use->mix_count = smaller(use->mix_count + 1, TRACE_MAX_AMOUNT);
    if (use->mixes.count < KEPT_MIXES)
        VEC_PUSH(arena, use->mixes, *mix);
    else if (place < KEPT_MIXES)
        use->mixes.at[place] = *mix;
}

static void add_mix(struct gpu_use *use, struct replay *replay, struct device_use *device)
{
    struct mix mix = {device->all.ns};

    device->busy_ns += mix.busy_ns;
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
        mix.peak_ns[gauge] = device->stretch_peak_ns[gauge];
        device->peak_ns[gauge] += mix.peak_ns[gauge];
    }
    VEC_EACH(kernel, replay->kernels.list) {
        uint64_t ns = SIDE_READ(device->by_kernel, (*kernel)->index)->ns;

        if (!ns)
            continue;
        SIDE_ENTRY(&replay->arena, use->by_kernel, (*kernel)->index)->measured_ns += ns;
        add_part(&mix, (struct mix_part){*kernel, ns});
    }
    keep(use, &replay->arena, &mix);
}

/* Half the results' sum: what one kernel loses shows again in another, or in all work. */
static uint64_t for_all(struct device_use *device, unsettled_step *step, uint64_t ns)
{
    uint64_t sum = step(&device->all, ns);

    VEC_EACH(time, device->by_kernel)
        sum += *time ? step(*time, ns) : 0;
    return sum / 2;
}

static void begin_anew(struct device_use *device)
{
    for_all(device, unsettled_begin, 0);
    memset(device->stretch_peak_ns, 0, sizeof device->stretch_peak_ns);
    device->stretch_copied_ns = 0;
}

static bool speaks_for_its_work(const struct device_use *device)
{
    uint64_t ns = device->all.ns, working_ns = device->stretch_peak_ns[GAUGE_MULTIPROCESSORS];

    /* In under a 100th of a period, rounding shows. Each copy is counted for two readings. */
    if (ns < GAUGE_PERIOD_NS / 100 || device->stretch_copied_ns / 2 > ns / DOUBT)
        return false;
    /* With no multiprocessor at work, or far too much work, the counters saw something else. */
    return working_ns && larger(working_ns, device->stretch_peak_ns[GAUGE_MEMORY]) <= ns + ns / 4;
}

uint64_t gpu_use_reading(const struct record_gpu_use *read, enum gauge gauge)
{
    /* The tensor cores' gauge also counts arithmetic on halves, which shares their pipe. */
    const uint64_t shares[GAUGES] = {
        read->memory,  since(read->fp16, read->tensor), read->fp64,     read->fp32, read->fp16,
        read->integer, read->multiprocessors,           read->occupancy};

    return shares[gauge];
}

static void add_reading(struct gpu_use *use, struct replay *replay, struct device_use *device,
                        const struct record_gpu_use *read)
{
    /* Steady work is worth more by itself than as the end of a change. */
    if (for_all(device, unsettled_doubt_alone, read->duration) <=
        unsettled_unread_ns(&device->all) / DOUBT)
        begin_anew(device);
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        device->stretch_peak_ns[gauge] +=
            scaled(read->duration, gpu_use_reading(read, gauge), WHOLE_GAUGE);
    device->stretch_copied_ns += device->last_copied_ns + device->unread_copied_ns;
    if (for_all(device, unsettled_extend, read->duration) > device->all.ns / DOUBT)
        return;
    if (speaks_for_its_work(device))
        add_mix(use, replay, device);
    begin_anew(device);
}

/* Whether the report knows all of this process's work in the interval. */
static bool is_covered(const struct gpu_use *use, const struct replay *replay, struct interval time)
{
    const struct coverage *coverage = &replay->coverage;

    return coverage->is_recording && use->resumed <= time.start && !replay->stepped_aside_ns &&
           coverage->cut.from <= time.start && time.end <= coverage->cut.to &&
           replay->timelines.uncounted_until <= time.start;
}

/* A container may hide other processes, but not the time for which they hold multiprocessors. */
static bool has_strangers(const struct device_use *device, const struct record_gpu_use *read)
{
    uint64_t own_ns = device->last_busy_ns + unsettled_unread_ns(&device->all),
             slack_ns = read->duration / 4;

    return read->is_shared ||
           scaled(read->duration, read->multiprocessors, WHOLE_GAUGE) > own_ns + slack_ns;
}

static void on_use(struct gpu_use *use, struct replay *replay, const struct record_gpu_use *read)
{
    struct device_use *device = SIDE_ENTRY(&replay->arena, use->by_device, read->device);
    uint64_t ns = since(device->last_reading, read->time);
    bool is_known = is_covered(use, replay, (struct interval){device->last_reading, read->time}),
         follows = is_known && device->is_tail_known && ns && read->duration == ns;

    sweep(device, read->time);

    uint64_t busy_ns = unsettled_unread_ns(&device->all);

    if (follows && !has_strangers(device, read)) {
        add_reading(use, replay, device, read);
    } else {
        device->shared_ns += follows ? busy_ns : 0;
        device->had_strangers |= follows;
        for_all(device, unsettled_extend, larger(ns, 1));
        begin_anew(device);
    }
    device->is_tail_known = is_known && ns <= 3 * (uint64_t)GAUGE_PERIOD_NS;
    device->last_busy_ns = busy_ns;
    device->last_copied_ns = device->unread_copied_ns;
    device->unread_copied_ns = 0;
    device->last_reading = read->time;
}

/* The clock at one moment stands for the work since the reading before. */
static void add_clock(struct device_use *device, const struct record_gpu_power *read, uint64_t ns)
{
    device->clocked_ns += ns;
    if (!read->reasons || !read->megahertz || read->megahertz >= read->top_megahertz)
        return;
    device->top_megahertz = read->top_megahertz;
    device->throttled_ns += ns;
    device->throttled_cycles += (double)ns * (double)read->megahertz / 1e3;
    for (enum throttle_reason reason = 0; reason < THROTTLE_REASONS; reason++)
        device->throttled_by[reason] += read->reasons >> reason & 1 ? ns : 0;
}

static void on_power(struct gpu_use *use, struct replay *replay,
                     const struct record_gpu_power *read)
{
    struct device_use *device = SIDE_ENTRY(&replay->arena, use->by_device, read->device);
    const struct timeline *timeline = replay->timelines.of_device[read->device];
    uint64_t busy = timeline ? timeline_busy_by(timeline, read->time) : 0,
             covered = coverage_until(&replay->coverage, read->time);
    uint64_t busy_ns = smaller(since(device->busy_at_power, busy), read->duration),
             covered_ns = smaller(since(device->covered_at_power, covered), read->duration);

    device->busy_at_power = busy;
    device->covered_at_power = covered;
    if (read->has_reasons)
        add_clock(device, read, busy_ns);
    if (read->has_energy && !read->is_shared && !device->had_strangers) {
        device->energy_ns += covered_ns;
        device->metered_busy_ns += busy_ns;
        device->millijoules += scaled(read->millijoules, covered_ns, read->duration);
    }
    device->had_strangers = false;
}

static HOT void observe(void *state, struct replay *replay, const struct event *event)
{
    struct gpu_use *use = state;

    if (event->type == RECORD_GPU_USE)
        on_use(use, replay, &event->record->gpu_use);
    else if (event->type == RECORD_GPU_POWER)
        on_power(use, replay, &event->record->gpu_power);
    else if (event->type == RECORD_WINDOW)
        use->resumed = event->record->time;
    else if (event->counts || event->enters)
        on_work(use, replay, event);
}

static void finish(void *state, struct replay *replay)
{
    struct gpu_use *use = state;

    VEC_EACH(device, use->by_device)
        if (*device)
            sweep(*device, replay->timelines.any.busy_until);
}

static void carry_gauges(struct carry *carry, size_t field, uint64_t peak_ns[GAUGES])
{
    CARRY_LIST_AT(carry, field, i, GAUGES, GAUGES, NULL)
        CARRY(carry, sum, .value = &peak_ns[i]);
}

static void carry_device(struct carry *carry, struct gpu_use *use, struct device_use *device)
{
    CARRY(carry, device_use, .busy_ns = &device->busy_ns, .shared_ns = &device->shared_ns,
          .energy_ns = &device->energy_ns, .millijoules = &device->millijoules,
          .clocked_ns = &device->clocked_ns, .throttled_ns = &device->throttled_ns,
          .throttled_cycles = &device->throttled_cycles, .top_megahertz = &device->top_megahertz,
          .metered_busy_ns = &device->metered_busy_ns, .swept = &device->swept,
          .copying_until = &device->copying_until, .last_reading = &device->last_reading,
          .last_busy_ns = &device->last_busy_ns, .is_tail_known = &device->is_tail_known,
          .had_strangers = &device->had_strangers, .unread_copied_ns = &device->unread_copied_ns,
          .last_copied_ns = &device->last_copied_ns,
          .stretch_copied_ns = &device->stretch_copied_ns, .busy_at_power = &device->busy_at_power,
          .covered_at_power = &device->covered_at_power);
    carry_gauges(carry, SAVED(device_use.peak_ns), device->peak_ns);
    CARRY_ARRAY(carry, device_use.throttled_by, device->throttled_by, i)
        CARRY(carry, sum, .value = &device->throttled_by[i]);
    CARRY_LIST(carry, device_use.running, i, device->running_count,
               smaller(device->running_count + 1, MOST_RUNNING), NULL) {
        struct running_kernel *running = &device->running[i];

        if (CARRY(carry, running_kernel, .kernel = &running->kernel, .end = &running->end))
            *running = running_of(use, carry->arena, device, running->kernel, running->end);
        device->running_count = larger(device->running_count, i + 1);
    }
    carry_gauges(carry, SAVED(device_use.stretch_peak_ns), device->stretch_peak_ns);
    CARRY_PART(carry, device_use.all, unsettled_carry(carry, &device->all));
    CARRY_TABLE(carry, device_use.by_kernel, device->by_kernel, time)
        unsettled_carry(carry, time);
}

static void carry_mix(struct carry *carry, struct mix *mix)
{
    CARRY(carry, mix, .busy_ns = &mix->busy_ns);
    carry_gauges(carry, SAVED(mix.peak_ns), mix->peak_ns);
    CARRY_LIST(carry, mix.parts, i, mix->count, smaller(mix->count + 1, MIX_PARTS), NULL) {
        CARRY(carry, mix_part, .kernel = &mix->parts[i].kernel, .ns = &mix->parts[i].ns);
        mix->count = larger(mix->count, i + 1);
    }
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct gpu_use *use = state;

    (void)replay;
    CARRY(carry, gpu_use, .resumed = &use->resumed);
    CARRY_BELOW(carry, gpu_use.mix_count, use->mix_count, TRACE_MAX_AMOUNT + 1);
    CARRY_TABLE(carry, gpu_use.by_device, use->by_device, device)
        carry_device(carry, use, device);
    CARRY_TABLE(carry, gpu_use.by_kernel, use->by_kernel, kernel)
        CARRY(carry, kernel_use, .ns = &kernel->ns, .beside_ns = &kernel->beside_ns,
              .measured_ns = &kernel->measured_ns);
    CARRY_VEC(carry, gpu_use.mixes, use->mixes, mix)
        carry_mix(carry, mix);
}

const struct analysis gpu_use_analysis = {ON(RECORD_KERNEL) | ON(RECORD_COPY) | ON(RECORD_WINDOW) |
                                              ON(RECORD_GPU_USE) | ON(RECORD_GPU_POWER),
                                          observe,
                                          .finish = finish,
                                          .name = "gpu use",
                                          .carry = carry_state,
                                          .own_types = ON(RECORD_GPU_USE) | ON(RECORD_GPU_POWER)};
