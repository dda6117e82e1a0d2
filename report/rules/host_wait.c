#include "report/rules/rule.h"

enum { FEWEST = 20 };

/* After a download, a longer gap is the host working on the results. */
#define TURNAROUND_NS (50 * NS_PER_US)

struct host_wait_tally {
    SIDE_TABLE(uint64_t) avoidable_by_line;
};

/* The host could have been ahead by at most the time that it spent waiting. */
static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct finished_wait *wait = &model->waits.preceding;
    bool needs_results = event->work.before.last_direction == COPY_DTOH;
    struct host_wait_tally *tally = state;

    if (event->counts && model->waits.stall_ns)
        *SIDE_ENTRY(&model->replay->arena, tally->avoidable_by_line, wait->line->index) +=
            smaller(smaller(model->waits.stall_ns, wait->duration),
                    needs_results ? TURNAROUND_NS : UINT64_MAX);
}

static bool is_explained(const struct verdict *verdict, const struct line *line,
                         const struct line_waits *waits)
{
    static const char *const rules[] = {"small-copies", "repeated-upload", "needless-download",
                                        "pageable-copy"};

    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (verdict_has(verdict, rules[i], line))
            return true;

    const struct line *allocation = waits->allocated_at;

    return allocation && (verdict_has(verdict, "allocation-in-loop", allocation) ||
                          verdict_has(verdict, "regrow", allocation));
}

static const char *advice_for(const struct model *model, const struct line *line,
                              const struct line_waits *waits)
{
    if (waits->api == API_FREE || waits->api == API_FREE_HOST)
        return "A free waits for the GPU: keep the block, or use cudaFreeAsync.";
    if (waits->api == API_STREAM_SYNC && line->location.through &&
        strncmp(line->location.through, "thrust::", strlen("thrust::")) == 0)
        return "Thrust waits after each call: pass thrust::cuda::par_nosync, or use CUB to keep a "
               "result on the GPU.";
    if (copies_at(&model->copies, line, COPY_HTOD).count &&
        !copies_at(&model->copies, line, COPY_DTOH).count)
        return "Upload with cudaMemcpyAsync from pinned memory, so that the host can queue the "
               "next work meanwhile.";
    if (waits->api == API_MEMCPY || waits->api == API_MEMCPY_ASYNC || line->location.through)
        return "Keep the values on the GPU and fetch them less often, so that the next work is "
               "already queued.";
    return "Drop the wait unless the host needs the results now: a stream keeps its work in order.";
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct host_wait_tally *tally = state;

    VEC_EACH(each, model->replay->lines.list) {
        const struct line *line = *each;
        const struct line_waits *waits = SIDE_READ(model->waits.by_line, line->index);
        uint64_t avoidable = *SIDE_READ(tally->avoidable_by_line, line->index);

        if (waits->stalls < FEWEST || !rule_matters(model, avoidable, 5) ||
            line->location.library || is_explained(verdict, line, waits))
            continue;
        verdict_add(verdict, (struct finding){
                                 .rule = "host-wait",
                                 .stack = line->stack,
                                 .count = waits->stalls,
                                 .has_saving = true,
                                 .saving_ns = avoidable,
                                 .title = SAY("The GPU runs dry after %s %s calls, for %s each",
                                              COUNT(waits->stalls), api_names[waits->api],
                                              TIME(waits->idle_ns / waits->stalls)),
                                 .evidence = SAY("in %s", line->label),
                                 .advice = advice_for(model, line, waits),
                             });
    }
}

const struct rule host_wait_rule = {"host-wait",
                                    apply,
                                    rule_needs_all_gpu_records,
                                    .types = ON(RECORD_KERNEL) | ON(RECORD_COPY),
                                    .observe = observe,
                                    .tally_size = sizeof(struct host_wait_tally)};
