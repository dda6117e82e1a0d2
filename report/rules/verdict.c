#include "report/rules/verdict.h"

#include "report/rules/advice.h"

#include <stdlib.h>

static const char *kind_of(const struct finding *finding)
{
    return finding->kind ? finding->kind : "";
}

static struct finding *find(const struct verdict *verdict, const struct finding *like)
{
    VEC_EACH(finding, verdict->findings)
        if (finding->line == like->line && finding->id == like->id &&
            strcmp(kind_of(finding), kind_of(like)) == 0)
            return finding;
    return NULL;
}

static uint64_t saving_with_pattern(const struct verdict *verdict, const struct finding *finding)
{
    uint64_t ns = finding->saving_ns;

    VEC_EACH(other, verdict->findings)
        if (other != finding && finding->pattern && other->pattern && other->id == finding->id &&
            strcmp(other->pattern, finding->pattern) == 0)
            ns += other->saving_ns;
    return ns;
}

static bool is_among(const struct finding *finding, uint64_t rules)
{
    return rules >> finding->id & 1;
}

bool verdict_gives_way(const struct verdict *verdict, const struct line *line)
{
    VEC_EACH(finding, verdict->findings)
        if (finding->line == line && is_among(finding, verdict->applying->gives_way_to) &&
            saving_with_pattern(verdict, finding) >= finding->least_ns)
            return true;
    return false;
}

uint64_t verdict_largest_saving(const struct verdict *verdict, uint64_t rules)
{
    uint64_t ns = 0;

    VEC_EACH(finding, verdict->findings)
        ns = is_among(finding, rules) ? larger(ns, finding->saving_ns) : ns;
    return ns;
}

static void fold(struct arena *arena, struct finding *into, const struct finding *other)
{
    if (other->kernel)
        VEC_PUSH(arena, into->other_kernels,
                 (struct judged_kernel){other->kernel, other->saving_ns});
    if (!into->others) {
        into->own_ns = into->saving_ns;
        into->other_title = other->line == into->line ? other->title : other->evidence;
    }
    into->count += other->count;
    into->bytes += other->bytes;
    into->saving_ns += other->saving_ns;
    into->others += 1 + other->others;
}

void verdict_add(struct verdict *verdict, struct finding finding)
{
    enum { MAX_FINDINGS = 2000 };

    finding.rule = verdict->applying->name;
    finding.id = verdict->applying->id;
    finding.line = finding.stack && finding.stack->frames.count ? finding.stack->line : NULL;

    struct finding *earlier = find(verdict, &finding);

    if (!earlier) {
        if (verdict->findings.count < MAX_FINDINGS)
            VEC_PUSH(verdict->arena, verdict->findings, finding);
        return;
    }
    fold(verdict->arena, earlier, &finding);
}

void verdict_explain(struct verdict *verdict, const struct line *line)
{
    *SIDE_ENTRY(verdict->arena, verdict->explained, line->index) = true;
}

/* A trial run is mostly set-up, and the real one mostly steps. */
static uint64_t worth(const struct finding *finding)
{
    enum { RECURRING_WEIGHT = 10 };

    return finding->happens_once && !finding->dominates ? finding->saving_ns / RECURRING_WEIGHT
                                                        : finding->saving_ns;
}

int verdict_compare(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    if (a->urgency != b->urgency)
        return b->urgency - a->urgency;
    if (a->is_footnote != b->is_footnote)
        return a->is_footnote - b->is_footnote;
    if (a->is_deferred != b->is_deferred)
        return a->is_deferred - b->is_deferred;
    return worth(a) != worth(b) ? descending(worth(a), worth(b)) : descending(a->bytes, b->bytes);
}

static void put_in_order(struct verdict *verdict)
{
    if (verdict->findings.count)
        qsort(verdict->findings.at, verdict->findings.count, sizeof *verdict->findings.at,
              verdict_compare);
}

static void fold_patterns(struct verdict *verdict)
{
    struct map firsts = {0};
    size_t kept = 0;

    VEC_EACH(finding, verdict->findings) {
        void **first = finding->pattern
                           ? map_text_slot(&firsts, verdict->arena,
                                           arena_format(verdict->arena, "%s %s", finding->rule,
                                                        finding->pattern))
                           : NULL;

        if (first && *first) {
            fold(verdict->arena, *first, finding);
            continue;
        }
        verdict->findings.at[kept] = *finding;
        if (first)
            *first = &verdict->findings.at[kept];
        kept++;
    }
    verdict->findings.count = kept;
}

static void drop_small(struct verdict *verdict)
{
    size_t kept = 0;

    VEC_EACH(finding, verdict->findings)
        if (finding->saving_ns >= finding->least_ns)
            verdict->findings.at[kept++] = *finding;
    verdict->findings.count = kept;
}

/* The title counts the first case alone, and the saving all of them. */
static const char *with_others(struct arena *arena, const struct finding *finding)
{
    bool has_part = finding->has_saving && finding->own_ns < finding->saving_ns;
    const char *more =
        finding->others > 1 ? arena_format(arena, ", and %s more", COUNT(finding->others - 1)) : "";

    if (finding->other_kernels.count)
        return arena_format(arena, "%s; the same in %s%s", finding->evidence,
                            finding->other_kernels.at[0].kernel->short_name, more);
    if (finding->is_footnote)
        return arena_format(arena, "%s (and %s more there)", finding->evidence,
                            COUNT(finding->others));
    return arena_format(arena, "%s%s. Also: %s%s", finding->evidence,
                        has_part ? arena_format(arena, ", worth %s", TIME(finding->own_ns)) : "",
                        finding->other_title, more);
}

/* Two changes to one kernel each take their saving out of the same time. */
static void note_overlaps(struct verdict *verdict)
{
    VEC_EACH(finding, verdict->findings) {
        const struct finding *first = verdict->findings.at;

        while (first->kernel != finding->kernel)
            first++;
        if (finding->kernel && first != finding)
            finding->advice =
                arena_format(verdict->arena, "%s Do this after %s: their savings overlap.",
                             finding->advice, first->rule);
    }
}

void verdict_close(struct verdict *verdict, uint64_t available_ns)
{
    put_in_order(verdict);
    fold_patterns(verdict);
    drop_small(verdict);
    VEC_EACH(finding, verdict->findings) {
        finding->saving_ns = smaller(finding->saving_ns, available_ns);
        finding->advice =
            advice_for_stack(finding->id, kind_of(finding), finding->stack, finding->advice);
        if (finding->caveat)
            finding->advice =
                arena_format(verdict->arena, "%s %s", finding->advice, finding->caveat);
        if (finding->others)
            finding->evidence = with_others(verdict->arena, finding);
    }
    put_in_order(verdict);
    note_overlaps(verdict);
}

/* Kernels that share a line need not share a loop. */
static double share_of_kernels(const struct finding *finding, const struct steps *steps)
{
    double first = steps_kernel_share(steps, finding->kernel->index), share = first;

    VEC_EACH(other, finding->other_kernels)
        share += (steps_kernel_share(steps, other->kernel->index) - first) *
                 ratio(other->ns, finding->saving_ns);
    return share;
}

/* Of a finding's saving. One that names no line is about all GPU work, which is mostly the steps'.
 */
static double share_in_steps(const struct finding *finding, const struct model *model)
{
    if (finding->happens_once || !finding->has_saving)
        return 0;
    if (finding->kernel)
        return share_of_kernels(finding, &model->steps);
    if (finding->rounds)
        return finding->rounds >= model->steps.count / 2;
    return finding->line ? step_account_line_share(&model->step_account, finding->line) : 1;
}

/* A short run is taken for a trial of a longer one, whose set-up would be no longer. */
static bool dominates_real_run(const struct finding *finding, const struct model *model)
{
    enum { REAL_SECONDS = 30 };
    uint64_t wall = replay_wall_ns(model->replay);

    return wall >= REAL_SECONDS * NS_PER_S && finding->saving_ns >= wall / 3;
}

/* The steps that warm up pay too. Without the pool, a step would also take what that saved. */
static uint64_t saving_in_a_step(const struct finding *finding, const struct model *model)
{
    const struct steps *steps = &model->steps;
    double share = share_in_steps(finding, model);
    uint64_t most_ns =
        model->step_account.ns + allocator_pool_summary(&model->allocator).saved_ns / steps->count;

    if (share < 0.5)
        return 0;
    return smaller(smaller((uint64_t)(share * (double)finding->saving_ns) / steps->count, most_ns),
                   finding->saving_ns / (steps->count + steps->warm_up));
}

void verdict_lead_with_steps(struct verdict *verdict, const struct model *model)
{
    enum { LARGE_PERCENT = 10 };
    uint64_t most_ns = 0;

    if (!model->step_account.ns)
        return;
    VEC_EACH(finding, verdict->findings) {
        finding->step_ns = saving_in_a_step(finding, model);
        most_ns = larger(most_ns, finding->step_ns);
    }
    VEC_EACH(finding, verdict->findings) {
        finding->dominates = most_ns < scaled(model->step_account.ns, LARGE_PERCENT, 100) &&
                             dominates_real_run(finding, model);
        finding->is_deferred = !finding->step_ns && !finding->dominates;
    }
    put_in_order(verdict);
}

void verdict_note(struct verdict *verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *note = arena_vformat(verdict->arena, format, arguments);

    va_end(arguments);
    VEC_EACH(earlier, verdict->notes)
        if (strcmp(*earlier, note) == 0)
            return;
    VEC_PUSH(verdict->arena, verdict->notes, note);
}
