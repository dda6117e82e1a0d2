#include "report/rules/rule.h"

enum { FEWEST = 20 };

/* Where the host needs the results, a longer gap is the host working on them. */
#define TURNAROUND_NS (50 * NS_PER_US)

struct line_stalls {
    uint64_t avoidable_ns;
    uint64_t needed; /* waits after which the host read results */
};

struct host_wait_tally {
    SIDE_TABLE(struct line_stalls) by_line;
    struct callers callers; /* by avoidable time */
    uint64_t downloaded_until;
};

/*
 * The host could have been ahead by at most the time that it would have waited natively. Tracing
 * makes a launch return later, and takes that much off the wait after it.
 */
static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct finished_wait *wait = &model->waits.preceding;
    const struct gpu_work *work = &event->work;
    bool is_download = !work->shape && event->record->copy.direction == COPY_DTOH;
    struct host_wait_tally *tally = state;

    if (!event->counts)
        return;
    if (model->waits.stall_ns) {
        struct line_stalls *line =
            SIDE_ENTRY(&model->replay->arena, tally->by_line, wait->line->index);
        bool is_needed = is_download || work->before.last_direction == COPY_DTOH ||
                         tally->downloaded_until > since(wait->duration, wait->end);
        uint64_t idle = since(model->idle.closed.own_ns + model->idle.closed.call_ns +
                                  model->idle.closed.span_ns,
                              model->waits.stall_ns);
        uint64_t avoidable = smaller(smaller(idle, wait->duration + model->idle.closed.own_ns),
                                     is_needed ? TURNAROUND_NS : UINT64_MAX);

        line->needed += is_needed;
        line->avoidable_ns += avoidable;
        callers_add(&tally->callers, &model->replay->arena, wait->stack, avoidable);
    }
    if (is_download)
        tally->downloaded_until = work->start + work->duration;
}

static bool is_explained(const struct verdict *verdict, const struct line *line,
                         const struct line_waits *waits)
{
    const struct line *allocation = waits->allocated_at;

    return verdict_explains(verdict, line) ||
           (allocation && verdict_gives_way(verdict, allocation));
}

static const char *advice_for(const struct model *model, const struct line *line,
                              const struct line_waits *waits, const struct line_stalls *stalls)
{
    if (waits->api == API_FREE || waits->api == API_FREE_HOST)
        return "A free waits for the GPU: keep the block, or use cudaFreeAsync.";
    if (waits->api == API_FREE_ARRAY)
        return "A free waits for the GPU: keep the array.";
    if (waits->api == API_STREAM_SYNC && line->location.through &&
        strncmp(line->location.through, "thrust::", strlen("thrust::")) == 0)
        return "Thrust waits after each call: pass thrust::cuda::par_nosync, or use CUB to keep a "
               "result on the GPU.";
    if (copies_at(&model->copies, line, COPY_HTOD).count &&
        !copies_at(&model->copies, line, COPY_DTOH).count)
        return "Upload with cudaMemcpyAsync from pinned memory, so that the host can queue the "
               "next work meanwhile.";
    if (waits->api == API_MEMCPY || waits->api == API_MEMCPY_ASYNC || line->location.through ||
        stalls->needed > waits->stalls / 2)
        return "Keep the values on the GPU and fetch them less often, so that the next work is "
               "already queued.";
    return "Drop the wait unless the host needs the results now: a stream keeps its work in order.";
}

/* The waits of one loop hide each other, so they are one finding with one total. */
static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct host_wait_tally *tally = state;
    const struct line *worst = NULL, *second = NULL;
    uint64_t saving = 0, count = 0, lines = 0, most = 0, second_most = 0;

    VEC_EACH(each, model->replay->lines.list) {
        const struct line *line = *each;
        const struct line_waits *waits = SIDE_READ(model->waits.by_line, line->index);
        uint64_t avoidable = SIDE_READ(tally->by_line, line->index)->avoidable_ns;

        if (waits->stalls < FEWEST || !avoidable || line->location.library ||
            is_explained(verdict, line, waits))
            continue;
        saving += avoidable;
        count += waits->stalls;
        lines++;
        if (avoidable > second_most) {
            second = avoidable > most ? worst : line;
            second_most = smaller(avoidable, most);
        }
        if (avoidable > most) {
            worst = line;
            most = avoidable;
        }
    }
    if (!worst || !rule_idle_matters(model, saving, 5))
        return;

    const struct line_waits *waits = SIDE_READ(model->waits.by_line, worst->index);
    struct heaviest heaviest = rule_heaviest(model, &tally->callers, worst);

    verdict_add(
        verdict,
        (struct finding){
            .stack = heaviest.stack,
            .count = count,
            .has_saving = true,
            .saving_ns = saving,
            .title = second ? SAY("The GPU runs dry after %s waits at %s lines", COUNT(count),
                                  COUNT(lines))
                            : SAY("The GPU runs dry after %s %s calls, for %s each", COUNT(count),
                                  waits->name, TIME(waits->idle_ns / count)),
            .evidence = second ? SAY("%s after %s in %s; %s in %s", TIME(most), waits->name,
                                     heaviest.label, TIME(second_most), second->label)
                               : SAY("in %s", heaviest.label),
            .advice = advice_for(model, worst, waits, SIDE_READ(tally->by_line, worst->index)),
        });
}

static void carry_tally(struct carry *carry, void *state)
{
    struct host_wait_tally *tally = state;

    CARRY(carry, host_wait, .downloaded_until = &tally->downloaded_until);
    CARRY_TABLE(carry, host_wait.by_line, tally->by_line, line)
        CARRY(carry, avoidable_waits, .avoidable_ns = &line->avoidable_ns, .needed = &line->needed);
    callers_carry(carry, SAVED(host_wait.callers), &tally->callers);
}

const struct rule host_wait_rule = {
    apply, .types = ON(RECORD_KERNEL) | ON(RECORD_COPY), .observe = observe,
    .tally_size = sizeof(struct host_wait_tally), .carry = carry_tally};
