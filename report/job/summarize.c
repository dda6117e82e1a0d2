#include "report/job/summarize.h"

#include "report/job/rank_exchanges.h"
#include "report/job/rank_places.h"
#include "report/rules/doubts.h"
#include "report/rules/needs.h"

/* A rank that spins in NCCL does no work by it. */
static uint64_t computing_ns(const struct model *model)
{
    uint64_t ns = model->kernels.ns;

    VEC_EACH(kernel, model->replay->kernels.list)
        ns -= (*kernel)->communicates ? smaller(ns, kernel_times_of(&model->kernels, *kernel)->ns)
                                      : 0;
    return ns;
}

struct rank_summary rank_identify(const struct model *model)
{
    struct replay *replay = model->replay;
    const struct trace_identity *identity = &replay->header.identity;

    return (struct rank_summary){{
        .name = replay_process_name(replay),
        .host = identity->host,
        .program = identity->program,
        .is_simulated = identity->options & TRACE_SIMULATED,
        .ending = replay_ending(replay),
        .number = identity->rank,
        .pid = identity->pid,
        .job_size = identity->ranks,
        .is_active = model->memory.sites.count || replay->timelines.used.count ||
                     replay->header.progress.launches,
        .is_running = replay->state == STATE_RUNNING,
        .has_failed = replay->state == STATE_ENDED_EARLY || replay->header.progress.ending_code,
        .unmet_needs = needs_unmet(model),
        .started_unix_ns = identity->started_unix_ns,
        .ended_unix_ns = identity->started_unix_ns + replay->end_ns,
        .wall_ns = replay->end_ns,
    }};
}

const char *rank_devices(const struct model *model, bool by_name)
{
    const char *text = NULL, *name = NULL;
    size_t used = 0;

    VEC_EACH(device, model->replay->catalog.devices) {
        if (!model_uses_device(model, device->ordinal) &&
            (!by_name || model->replay->catalog.devices.count > 1))
            continue;
        text = arena_format(&model->replay->arena, "%s%s%u", text ? text : "", text ? "," : "",
                            (unsigned)device->ordinal);
        name = name ? name : catalog_string(&model->replay->catalog, device->name);
        used++;
    }
    if (!by_name)
        return text;
    return used > 1 && name ? arena_format(&model->replay->arena, "%zu x %s", used, name) : name;
}

static void add_figures(struct rank *rank, const struct model *model)
{
    const struct replay *replay = model->replay;
    const struct steps *steps = &model->steps;
    bool has_steps = steps->count;

    rank->gpus = rank_devices(model, false);
    rank->is_complete = replay_is_complete(replay);
    rank->saw_gpu = replay_saw_gpu(replay);
    rank->saw_calls = replay_measured(replay, MEASURED_CALLS);
    rank->has_estimates = replay_has_estimates(replay);
    rank->lacks_gpu_work = replay_lacks(replay, LOSS_GPU);
    rank->lacks_allocations = replay_lacks(replay, LOSS_MEMORY);
    rank->wall_ns = replay_wall_ns(replay);
    rank->active_ns = model_active_ns(model);
    rank->unrecorded_end_ns = replay_unrecorded_end_ns(replay);
    rank->busy_ns = replay->timelines.any.busy_ns;
    rank->kernel_ns = computing_ns(model);
    rank->waiting_ns = model->waits.ns;
    rank->peak_bytes = model->memory.totals[MEMORY_DEVICE].peak_bytes;
    rank->steps.count = steps->count;
    rank->steps.median_ns = steps->median_ns;
    rank->steps.gpu_busy_share = steps->gpu_busy_share;
    rank->steps.steady_busy_share = step_account_busy_share(&model->step_account);
    rank->recurring.steps = model->step_account.ns ? steps->count + steps->warm_up : 0;
    rank->loop_from_unix_ns =
        rank->started_unix_ns + (has_steps ? steps->start_ns : steps->first_work_ns);
    rank->loop_to_unix_ns =
        rank->started_unix_ns + (has_steps ? steps->end_ns : replay->timelines.any.busy_until);
}

/* A part is as long as whole steps, or it would beat against them in waves that are not there. */
static void add_busy_parts(struct rank *rank, const struct model *model)
{
    uint64_t from = rank->loop_from_unix_ns, ns = since(from, rank->loop_to_unix_ns);
    uint64_t steps = rank->steps.count ? rank->steps.count : RANK_LOOP_PARTS;
    struct moments any = {0};

    VEC_EACH(device, model->replay->timelines.used)
        moments_merge(&any, SIDE_READ(model->moments.by_device, *device));
    for (size_t i = 0; i < RANK_LOOP_PARTS; i++) {
        uint64_t first = scaled(steps, i, RANK_LOOP_PARTS),
                 end = larger(first + 1, scaled(steps, i + 1, RANK_LOOP_PARTS));
        double share = moments_busy_share(&any, from + scaled(ns, first, steps),
                                          from + scaled(ns, end, steps));

        rank->busy_percent[i] = (int8_t)(any.first && share >= 0 ? 100 * share + 0.5 : -1);
    }
}

static void add_throttle(struct rank *rank, const struct model *model)
{
    VEC_EACH(each, model->gpu_use.by_device) {
        const struct device_use *use = *each;

        if (use && use->throttled_ns && use->top_megahertz) {
            double lowered = use->throttled_cycles / (double)use->top_megahertz * 1e3;

            rank->throttle = gpu_use_throttle_name(use);
            rank->clock_share =
                (lowered + (double)(use->clocked_ns - use->throttled_ns)) / (double)use->clocked_ns;
        }
    }
}

static void add_kernels(struct arena *arena, struct rank_summary *summary,
                        const struct model *model)
{
    VEC_EACH(each, model->replay->kernels.list) {
        const struct kernel *kernel = *each;
        const struct kernel_time *timed = kernel_times_of(&model->kernels, kernel);

        if (!timed->launches)
            continue;
        VEC_PUSH(arena, summary->kernels,
                 (struct rank_kernel){kernel->symbol, kernel->name, kernel->short_name,
                                      timed->main_stack, timed->launches, timed->ns});
    }
}

static void add_sites(struct arena *arena, struct rank_summary *summary, const struct model *model)
{
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct frame *frame = used->site->line->location.frame;

        if (used->allocations)
            VEC_PUSH(arena, summary->sites,
                     (struct rank_site){used->site->label, frame && frame->file ? frame->file : "",
                                        used->site->memory, used->stack, used->allocations,
                                        used->bytes, used->leaked_bytes, used->peak_bytes});
    }
}

struct rank_summary rank_summarize(struct arena *arena, const struct model *model,
                                   const struct verdict *verdict)
{
    struct rank_summary summary = rank_identify(model);
    struct catalog *catalog = &model->replay->catalog;

    add_figures(&summary.rank, model);
    summary.rank.suppressed = verdict->suppressed;
    summary.rank.is_in_doubt = doubts_of(arena, model);
    add_busy_parts(&summary.rank, model);
    add_throttle(&summary.rank, model);
    rank_places_find(arena, &summary, model);
    rank_exchanges_find(arena, &summary, model);
    add_kernels(arena, &summary, model);
    add_sites(arena, &summary, model);
    VEC_EACH(device, catalog->devices)
        if (model_uses_device(model, device->ordinal))
            VEC_PUSH(arena, summary.gpus,
                     (struct rank_gpu){(unsigned)device->ordinal,
                                       catalog_string_or(catalog, device->uuid, ""),
                                       SIDE_READ(model->moments.by_device, device->ordinal)});
    VEC_EACH(finding, verdict->findings)
        VEC_PUSH(arena, summary.findings, finding);
    VEC_EACH(note, verdict->notes)
        VEC_PUSH(arena, summary.notes, *note);
    return summary;
}
