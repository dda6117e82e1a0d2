#include "report/analyses/step_account.h"

#include <stdlib.h>

/* Samples that divide short gaps are rough, but a larger shortfall has another cause. */
enum { MOST_STRETCH = 2 };

/* An entry's time in the steps: what is known to lie in them, and an estimate of the rest. */
struct step_claim {
    uint64_t sure_ns, likely_ns;
};

static const struct entry unexplained_entry = {DOING_UNEXPLAINED};

static bool lies_within(const struct steps *steps, const struct occurrences *when)
{
    return when->first > steps->start_ns && when->last <= steps->end_ns;
}

/* Whether it has time from short gaps, which the samples of the whole run divide. */
static bool is_pooled(const struct charge *charge)
{
    for (size_t size = 0; size < GAP_CLASSES; size++)
        if (charge->weight[size] || charge->ended_ns[size])
            return true;
    return false;
}

static struct step_claim claim_of(const struct account *account, const struct entry *entry)
{
    const struct steps *steps = account->steps;
    struct step_claim claim = {0};
    uint64_t charged = 0;

    switch (entry->activity) {
    case DOING_GPU_WORK:
        return claim;
    case DOING_CUPROF:
        return (struct step_claim){steps->delay_ns};
    case DOING_LAUNCHING:
    case DOING_QUEUED:
        return (struct step_claim){0, scaled(entry->recurring_ns, steps->launches,
                                             larger(steps->launches, account->kernels->launches))};
    case DOING_UNEXPLAINED:
        return (struct step_claim){0, steps_meet(steps, &entry->when) ? entry->recurring_ns : 0};
    default:
        break;
    }
    VEC_EACH(charge, entry->charges) {
        charged += (*charge)->ns;
        if (lies_within(steps, &(*charge)->when))
            *(is_pooled(*charge) ? &claim.likely_ns : &claim.sure_ns) += (*charge)->ns;
        else if (steps_meet(steps, &(*charge)->when))
            claim.likely_ns += account_recurring_ns(account, *charge);
    }
    /* A part of a charge may have gone to launching. */
    return (struct step_claim){scaled(claim.sure_ns, entry->ns, charged),
                               scaled(claim.likely_ns, entry->ns, charged)};
}

static int by_time_in_a_step(const void *left, const void *right)
{
    const struct step_entry *a = left, *b = right;

    return a->ns != b->ns ? descending(a->ns, b->ns) : descending(a->outside_ns, b->outside_ns);
}

void step_account_sort(struct step_account *step)
{
    if (step->entries.count)
        qsort(step->entries.at, step->entries.count, sizeof *step->entries.at, by_time_in_a_step);
}

static void finish(void *state, struct replay *replay)
{
    struct step_account *step = state;
    const struct account *account = step->account;
    const struct steps *steps = account->steps;
    uint64_t span = steps->end_ns - steps->start_ns, wall = replay_wall_ns(replay);
    struct step_claim all = {0};

    /* Steps that are longer than the time covered have holes, of which the account knows nothing.
     */
    if (!steps->count || !account->entries.count || span > wall || !steps->whole.laps)
        return;
    VEC_EACH(entry, account->entries) {
        struct step_claim claim = claim_of(account, *entry);

        all.sure_ns += claim.sure_ns;
        all.likely_ns += claim.likely_ns;
    }

    uint64_t laps = steps->whole.laps, busy = smaller(steps->whole.busy_ns, steps->whole.ns);
    uint64_t idle = steps->whole.ns - busy, sure = smaller(all.sure_ns, idle);
    uint64_t likely = smaller(idle - sure, MOST_STRETCH * all.likely_ns),
             unexplained = idle - sure - likely;

    step->ns = steps->whole.ns / laps;
    step->outside_ns = wall - span;
    VEC_EACH(each, account->entries) {
        const struct entry *entry = *each;
        struct step_claim claim = claim_of(account, entry);
        uint64_t ns = scaled(claim.sure_ns, sure, all.sure_ns) +
                      scaled(claim.likely_ns, likely, all.likely_ns);

        if (entry->activity == DOING_GPU_WORK)
            ns = busy;
        if (entry->activity == DOING_UNEXPLAINED) {
            ns += unexplained;
            unexplained = 0;
        }
        VEC_PUSH(&replay->arena, step->entries,
                 (struct step_entry){entry, ns / laps,
                                     since(scaled(ns, span, steps->whole.ns), entry->ns)});
    }
    if (unexplained)
        VEC_PUSH(&replay->arena, step->entries,
                 (struct step_entry){&unexplained_entry, unexplained / laps});
    step_account_sort(step);
}

double step_account_line_share(const struct step_account *step, const struct line *line)
{
    enum { FEWEST_GAPS_TO_REPEAT = 3 };
    const struct account *account = step->account;
    double inside = 0, all = 0;

    VEC_EACH(each, account->idle->charges.list) {
        const struct charge *charge = *each;

        if (charge->stack->line != line ||
            (occurrences_gaps(&charge->when) < FEWEST_GAPS_TO_REPEAT &&
             !account_steady_part(account, charge).ns))
            continue;

        /* A call that only ends gaps has no time of its own. */
        double weight = 1 + (double)account_recurring_ns(account, charge);

        all += weight;
        inside += steps_meet(account->steps, &charge->when) ? weight : 0;
    }
    for (size_t index = 0; index < account->kernels->by_kernel.count; index++) {
        VEC_EACH(from, SIDE_READ(account->kernels->by_kernel, index)->stacks) {
            if ((*from)->stack->line != line)
                continue;
            all += (double)(*from)->ns;
            inside += (double)(*from)->ns * steps_kernel_share(account->steps, index);
        }
    }
    return all > 0 ? inside / all : 0;
}

const struct analysis step_account_analysis = {.finish = finish};
