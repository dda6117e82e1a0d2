#include "report/symbols/names.h"
#include "report/views/views.h"

#define SAY(...) arena_format(arena, __VA_ARGS__)
#define LINE(label, ...)                                                                           \
    VEC_PUSH(arena, summary->lines, (struct summary_line){label, SAY(__VA_ARGS__)})

/* As it was typed, unless a long path would push the rest off the line. */
static const char *program_of(const struct trace_identity *identity)
{
    enum { LONGEST = 24 };

    return strlen(identity->program) > LONGEST ? names_basename(identity->program)
                                               : identity->program;
}

static const char *star(const struct model *model, enum trace_loss what)
{
    return replay_lacks(model->replay, what) ? "*" : "";
}

/* Where steps differ much, their count times the median is not the loop's length. */
static const char *step_words(struct arena *arena, const struct steps *steps)
{
    uint64_t mean = (steps->end_ns - steps->start_ns) / steps->count;

    return mean > steps->median_ns / 4 * 5 || mean < steps->median_ns / 5 * 4
               ? SAY("%s on average", TIME(mean))
               : SAY("%s each (median)", TIME(steps->median_ns));
}

static void add_time(struct arena *arena, const struct model *model, struct summary *summary)
{
    const struct replay *replay = model->replay;
    const struct steps *steps = &model->steps;
    uint64_t busy = replay->timelines.any.busy_ns;
    const char *waiting = replay_measured(replay, MEASURED_CALLS)
                              ? SAY("   host waiting for the GPU %s%s", TIME(model->waits.ns),
                                    star(model, LOSS_OTHER))
                              : "";

    if (!replay_saw_gpu(replay))
        LINE("Time", "start-up %s   cuprof's own %s   GPU time not measured%s%s",
             TIME(model_startup_ns(model)), TIME(startup_own_ns(&model->startup, replay)),
             replay->header.identity.level < 2 ? SAY(" at level %u", replay->header.identity.level)
                                               : "",
             waiting);
    else if (!steps->count)
        LINE("Time", "GPU busy %s%s (%s)%s", TIME(busy), star(model, LOSS_GPU),
             SHARE(busy, larger(replay_wall_ns(replay), busy)), waiting);
    else
        LINE("Steps", "%s%s of %s, GPU busy %s%s; %s of set-up came first", COUNT(steps->count),
             star(model, LOSS_GPU), step_words(arena, steps),
             figure_share(steps->gpu_busy_share).text, star(model, LOSS_GPU),
             TIME(since(replay->coverage.cut.from, steps->start_ns)));
}

/* The framework whose cache holds most of the GPU's peak, or NULL. It adds up what such caches
 * keep. */
static const char *caching_framework(const struct model *model, uint64_t *kept)
{
    const char *name = NULL;
    uint64_t held = 0;

    VEC_EACH(used, model->memory.sites) {
        const struct location *location = &(*used)->site->line->location;

        if (!location->is_framework || !location->through ||
            strncmp(location->through, "Open", strlen("Open")) == 0)
            continue;
        *kept += (*used)->leaked_bytes;
        held += (*used)->site->memory == MEMORY_DEVICE ? (*used)->at_peak : 0;
        name = location->library && name ? name : location->through;
    }
    return held > model->memory.totals[MEMORY_DEVICE].peak_bytes / 2 ? name : NULL;
}

static void add_memory(struct arena *arena, const struct model *model, struct summary *summary)
{
    const struct uvm_totals *uvm = &model->unified.totals;
    const char *peaks = "";
    uint64_t leaked = 0, cached = 0;
    const char *framework = caching_framework(model, &cached);

    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        const struct memory_totals *totals = &model->memory.totals[kind];

        leaked += totals->leaked_bytes;
        if (totals->peak_bytes)
            peaks = SAY("%s%s %s%s %s", peaks, *peaks ? "," : "peak", BYTES(totals->peak_bytes),
                        star(model, LOSS_MEMORY), memory_names[kind]);
    }
    leaked = since(cached, leaked);
    if (model->tensors.peak_bytes)
        LINE("Memory", "peak %s%s in tensors, %s held by PyTorch", BYTES(model->tensors.peak_bytes),
             star(model, LOSS_MEMORY), BYTES(model->tensors.peak_reserved_bytes));
    else if (framework)
        LINE("Memory", "%s%s held by %s, whose own use of it is not seen",
             BYTES(model->memory.totals[MEMORY_DEVICE].peak_bytes), star(model, LOSS_MEMORY),
             framework);
    else if (!*peaks)
        LINE("Memory", "nothing %s", replay_is_complete(model->replay) ? "allocated" : "recorded");
    else if (leaked)
        LINE("Memory", "%s   %s%s %s", peaks, BYTES(leaked), star(model, LOSS_MEMORY),
             replay_is_complete(model->replay) ? "never freed" : "live when the trace ends");
    else
        LINE("Memory", "%s%s", peaks, cached ? "" : "   all freed");
    if (uvm_moved(uvm))
        LINE("", "managed pages moved %s%s to the GPU and %s%s to the host",
             BYTES(uvm->bytes[UVM_HTOD]), star(model, LOSS_UVM), BYTES(uvm->bytes[UVM_DTOH]),
             star(model, LOSS_UVM));
}

static void add_pool(struct arena *arena, const struct model *model, struct summary *summary)
{
    struct pool_summary pool = allocator_pool_summary(&model->allocator);
    uint64_t allocations = 0;

    for (int kind = 0; kind < MEMORY_KINDS; kind++)
        allocations += model->memory.totals[kind].allocations;
    if (!model->replay->header.identity.pooled)
        LINE("Pool", "off");
    else if (pool.hits && !pool.most_saved_ns)
        LINE("Pool", "served %s of %s allocations (--no-pool to see it without)", COUNT(pool.hits),
             COUNT(allocations));
    else if (pool.hits)
        LINE("Pool", "served %s of %s allocations, saving %s (--no-pool to see it without)",
             COUNT(pool.hits), COUNT(allocations),
             pool.doubtful_ns > pool.saved_ns / 2 &&
                     pool.most_saved_ns > pool.least_saved_ns / 4 * 5
                 ? SAY("%s to %s", TIME(pool.least_saved_ns), TIME(pool.most_saved_ns))
                 : SAY("about %s", TIME(pool.saved_ns)));
    else if (pool.misses)
        LINE("Pool", "had nothing to reuse for %s allocation%s", COUNT(pool.misses),
             PLURAL(pool.misses));
    else if (allocations)
        LINE("Pool", "does not serve this program's kind of allocation");
}

void summary_of_process(struct arena *arena, const struct model *model, struct summary *summary)
{
    const struct trace_identity *identity = &model->replay->header.identity;
    const char *gpu = job_devices(model, true);

    *summary = (struct summary){0};
    summary->headline =
        SAY("%s  (%spid %u%s%s)  %s after %s%s%s", program_of(identity),
            identity->rank >= 0 ? SAY("rank %d, ", identity->rank) : "", identity->pid,
            gpu ? ", " : "", gpu ? gpu : "", replay_ending(model->replay),
            TIME(model->replay->state == STATE_RUNNING || !model->replay->is_cut_short
                     ? larger(model->replay->end_ns, model->replay->header.progress.alive_ns)
                     : model->replay->end_ns),
            replay_is_complete(model->replay) ? "" : "  PARTIAL",
            identity->options & TRACE_SIMULATED ? "  SIMULATED" : "");
    add_time(arena, model, summary);
    add_memory(arena, model, summary);
    add_pool(arena, model, summary);
}

static const char *spread_words(struct arena *arena, const struct spread *spread,
                                struct figure (*figure)(uint64_t))
{
    return SAY("min %s   median %s   max %s (%s)", figure(spread->least).text,
               figure(spread->median).text, figure(spread->most).text,
               replay_process_name(spread->worst->replay));
}

void summary_of_job(struct arena *arena, struct job *job, struct summary *summary)
{
    const struct trace_identity *first =
        &(job->active.count ? job->active.at : job->run->profiles.at)[0]->replay->header.identity;
    size_t count = job->run->profiles.count, hosts = 0;
    struct map seen = {0};
    bool is_complete = !job->missing.count;

    VEC_EACH(profile, job->run->profiles) {
        void **slot = map_text_slot(&seen, arena, (*profile)->replay->header.identity.host);

        hosts += !*slot;
        *slot = *profile;
        is_complete &= replay_is_complete((*profile)->replay);
    }
    *summary = (struct summary){0};
    summary->headline =
        SAY("%s  (%s on %zu host%s)%s%s", program_of(first),
            job->ranks
                ? SAY("%s of %s ranks", COUNT(job->ranks - job->missing.count), COUNT(job->ranks))
                : SAY("%s processes", COUNT(count)),
            hosts, PLURAL(hosts), is_complete ? "" : "  PARTIAL",
            first->options & TRACE_SIMULATED ? "  SIMULATED" : "");
    if (!job->active.count)
        return;
    LINE("Wall", "%s", spread_words(arena, &job->wall, figure_time));
    LINE("GPU", "%s",
         job->has_gpu_times ? spread_words(arena, &job->busy, figure_time)
                            : "not measured in every process");
    if (replay_measured(job->waiting.worst->replay, MEASURED_CALLS))
        LINE("Waiting", "%s", spread_words(arena, &job->waiting, figure_time));
    LINE("Peak", "%s", spread_words(arena, &job->peak, figure_bytes));
}
