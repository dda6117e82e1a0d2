#include "report/runs/idle_workers.h"

#include "report/runs/profile.h"

static bool has_run(const struct catalog *catalog, const char *file, const char *function)
{
    VEC_EACH(each, catalog->by_type[RECORD_SCRIPT_FRAME]) {
        const struct record_script_frame *frame = &(*each)->record.script_frame;

        if (strcmp(catalog_string_or(catalog, frame->function, ""), function) == 0 &&
            strstr(catalog_string_or(catalog, frame->file, ""), file))
            return true;
    }
    return false;
}

static bool only_serves_loader(const struct profile *profile)
{
    const struct catalog *catalog = &profile->replay->catalog;

    /* A parent's trace holds its workers' frames too. */
    if (profile->replay->allocations.sites.count || loader_workers_ns(&profile->model.workers))
        return false;
    return has_run(catalog, "/torch/utils/data/", "_worker_loop") ||
           (has_run(catalog, "/multiprocessing/forkserver.py", "main") &&
            !has_run(catalog, "/multiprocessing/process.py", "_bootstrap"));
}

/* Only a trace with no launches is read for this. */
static bool is_idle_worker(const struct source *source)
{
    const struct trace_header *header = source->header;

    if (!header || header->progress.launches || !(header->progress.measured & MEASURED_HOST))
        return false;

    struct profile *profile = profile_open(source, &(struct cut){0}, 0);

    if (!profile)
        return false;
    profile_update(profile);

    bool is_idle = only_serves_loader(profile);

    profile_free(profile);
    return is_idle;
}

void idle_workers_drop(struct sources *sources)
{
    size_t kept = 0, left = sources->list.count;

    VEC_EACH(source, sources->list) {
        if (left > 1 && is_idle_worker(source))
            left--;
        else
            sources->list.at[kept++] = *source;
    }
    sources->list.count = kept;
}
