#include "report/runs/job.h"

#include <stdlib.h>

static void add_value(struct job *job, struct merged *merged, struct profile *profile,
                      uint64_t value)
{
    VEC_PUSH(&job->arena, merged->values, value);
    merged->spread.total += value;
    if (!merged->spread.worst || value > merged->spread.most) {
        merged->spread.most = value;
        merged->spread.worst = profile;
    }
}

static struct spread finish_spread(const struct job *job, struct merged *merged)
{
    size_t count = merged->values.count, absent = since(count, job->active.count);
    size_t middle = (count + absent - 1) / 2;

    if (!count)
        return merged->spread;
    qsort(merged->values.at, count, sizeof *merged->values.at, ascending);
    merged->processes = count;
    merged->spread.least = absent ? 0 : merged->values.at[0];
    merged->spread.median = middle < absent ? 0 : merged->values.at[middle - absent];
    return merged->spread;
}

static void merge_kernels(struct job *job, struct map *map, struct profile *profile)
{
    VEC_EACH(each, profile->replay->kernels.list) {
        const struct kernel *kernel = *each;
        const struct kernel_time *timed = kernel_times_of(&profile->model.kernels, kernel);

        if (!timed->launches)
            continue;

        void **slot = map_text_slot(map, &job->arena, kernel->symbol);

        if (!*slot) {
            *slot = ARENA_NEW(&job->arena, struct merged);
            VEC_PUSH(&job->arena, job->kernels, *slot);
        }

        struct merged *merged = *slot;

        merged->kernel = kernel;
        merged->count += timed->launches;
        add_value(job, merged, profile, timed->ns);
    }
}

static void merge_sites(struct job *job, struct map *map, struct profile *profile)
{
    struct arena scratch = {0};

    VEC_EACH(each, profile->model.memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        const struct frame *frame = site->line->location.frame;

        if (!used->allocations)
            continue;

        void **slot = map_text_slot(map, &job->arena,
                                    arena_format(&scratch, "%d %s %s", site->memory, site->label,
                                                 frame && frame->file ? frame->file : ""));

        if (!*slot) {
            *slot = ARENA_NEW(&job->arena, struct merged);
            VEC_PUSH(&job->arena, job->sites, *slot);
        }

        struct merged *merged = *slot;

        merged->count += used->allocations;
        merged->bytes += used->bytes;
        merged->leaked_bytes += used->leaked_bytes;
        add_value(job, merged, profile, used->peak_bytes);
        if (merged->spread.worst == profile)
            merged->used = used;
    }
    arena_free(&scratch);
}

static void merge_findings(struct job *job, struct map *map, struct profile *profile)
{
    VEC_EACH(finding, profile->verdict.findings) {
        void **slot = map_text_slot(map, &job->arena,
                                    arena_format(&job->arena, "%s %s", finding->rule,
                                                 finding->line ? finding->line->label : ""));

        if (!*slot) {
            *slot = ARENA_NEW(&job->arena, struct merged_finding);
            VEC_PUSH(&job->arena, job->findings, *slot);
        }

        struct merged_finding *merged = *slot;

        if (!merged->processes++ || verdict_compare(finding, merged->finding) < 0) {
            merged->finding = finding;
            merged->profile = profile;
        }
    }
}

static int by_value(const void *left, const void *right)
{
    return verdict_compare((*(struct merged_finding *const *)left)->finding,
                           (*(struct merged_finding *const *)right)->finding);
}

static void spread_totals(struct job *job)
{
    struct merged wall = {0}, busy = {0}, kernel_time = {0}, waiting = {0}, peak = {0};

    job->has_gpu_times = job->active.count;
    VEC_EACH(each, job->active) {
        struct profile *profile = *each;

        add_value(job, &wall, profile, replay_wall_ns(profile->replay));
        add_value(job, &busy, profile, profile->replay->timelines.any.busy_ns);
        add_value(job, &kernel_time, profile, profile->model.kernels.ns);
        add_value(job, &waiting, profile, profile->model.waits.ns);
        add_value(job, &peak, profile, profile->model.memory.totals[MEMORY_DEVICE].peak_bytes);
        job->has_gpu_times &= replay_saw_gpu(profile->replay);
    }
    job->wall = finish_spread(job, &wall);
    job->busy = finish_spread(job, &busy);
    job->kernel_time = finish_spread(job, &kernel_time);
    job->waiting = finish_spread(job, &waiting);
    job->peak = finish_spread(job, &peak);
}

void job_build(struct job *job, struct run *run)
{
    struct map kernels = {0}, sites = {0}, findings = {0};

    *job = (struct job){.run = run};
    VEC_EACH(each, run->profiles) {
        struct profile *profile = *each;

        job->ranks = (uint32_t)larger(job->ranks, profile->replay->header.identity.ranks);
        if (profile->model.memory.sites.count || profile->replay->timelines.any.busy_until ||
            profile->replay->header.progress.launches)
            VEC_PUSH(&job->arena, job->active, profile);
        merge_kernels(job, &kernels, profile);
        merge_sites(job, &sites, profile);
        merge_findings(job, &findings, profile);
    }
    VEC_EACH(merged, job->kernels)
        finish_spread(job, *merged);
    VEC_EACH(merged, job->sites)
        finish_spread(job, *merged);
    if (job->findings.count)
        qsort(job->findings.at, job->findings.count, sizeof(struct merged_finding *), by_value);
    spread_totals(job);
    job_write_remarks(job);
}

void job_free(struct job *job)
{
    arena_free(&job->arena);
}

const char *job_devices(const struct model *model, bool by_name)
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
