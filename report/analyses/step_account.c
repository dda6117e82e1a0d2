#include "report/analyses/step_account.h"

#include <stdlib.h>

/* Samples that divide short gaps are rough, but a larger shortfall has another cause. */
enum { MOST_STRETCH = 2 };

/* A pause lasts many steps, and comes after few of them and only a few times in all. */
enum { STEPS_IN_A_PAUSE = 10, STEPS_BETWEEN_PAUSES = 16, MOST_PAUSES = 12 };

/* An entry's time in the steps: what is known to lie in them, and an estimate of the rest. */
struct step_claim {
    uint64_t sure_ns, likely_ns;
    uint64_t pause_ns; /* an estimate too, of time amid the steps that is no part of any */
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

static uint64_t ns_amid_steps(const struct account *account, const struct charge *charge)
{
    if (lies_within(account->steps, &charge->when))
        return charge->ns;
    return steps_meet(account->steps, &charge->when) ? account_recurring_ns(account, charge) : 0;
}

/* A few samples may stand for many of these, so they show nothing to be rare. */
static uint64_t ns_in_short_gaps(const struct account *account, const struct charge *charge)
{
    const struct charges *charges = &account->idle->charges;
    uint64_t ns = 0, longest_ns = FIRST_CLASS_NS;

    for (size_t size = 0; size < GAP_CLASSES; size++, longest_ns *= CLASS_RATIO)
        if (longest_ns / CLASS_RATIO < STEPS_IN_A_PAUSE * account->steps->median_ns)
            ns += charges_class_ns(charges, charge, size);
    return ns;
}

uint64_t step_account_pause_ns(const struct account *account, const struct entry *entry)
{
    const struct steps *steps = account->steps;
    uint64_t pauses = occurrences_gaps(&entry->when), ns = 0;

    if (!entry->label || pauses > smaller(MOST_PAUSES, steps->count / STEPS_BETWEEN_PAUSES))
        return 0;
    VEC_EACH(charge, entry->charges)
        ns += since(ns_in_short_gaps(account, *charge), ns_amid_steps(account, *charge));
    return ns > pauses * STEPS_IN_A_PAUSE * steps->median_ns ? smaller(ns, entry->ns) : 0;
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
        bool is_sure = lies_within(steps, &(*charge)->when) && !is_pooled(*charge);

        charged += (*charge)->ns;
        *(is_sure ? &claim.sure_ns : &claim.likely_ns) += ns_amid_steps(account, *charge);
    }
    claim.pause_ns = step_account_pause_ns(account, entry);
    if (claim.pause_ns)
        return (struct step_claim){0, since(claim.pause_ns, claim.sure_ns + claim.likely_ns),
                                   claim.pause_ns};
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
        all.pause_ns += claim.pause_ns;
    }

    uint64_t laps = steps->whole.laps, busy = smaller(steps->whole.busy_ns, steps->whole.ns);
    uint64_t idle = steps->whole.ns - busy;

    step->pause_ns = smaller(all.pause_ns, since(all.sure_ns + all.likely_ns, idle));
    idle -= step->pause_ns;

    uint64_t sure = smaller(all.sure_ns, idle);
    uint64_t likely = smaller(idle - sure, MOST_STRETCH * all.likely_ns),
             unexplained = idle - sure - likely;

    step->ns = (busy + idle) / laps;
    step->outside_ns = wall - span + step->pause_ns;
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
        VEC_PUSH(
            &replay->arena, step->entries,
            (struct step_entry){entry, ns / laps,
                                since(scaled(ns, span - step->pause_ns, busy + idle), entry->ns)});
    }
    if (unexplained)
        VEC_PUSH(&replay->arena, step->entries,
                 (struct step_entry){&unexplained_entry, unexplained / laps});
    step_account_sort(step);
}

double step_account_busy_share(const struct step_account *step)
{
    const struct lap_sum *whole = &step->account->steps->whole;

    return ratio(whole->busy_ns, whole->ns - step->pause_ns);
}

static bool is_a_pause(const struct account *account, const struct line *line)
{
    VEC_EACH(entry, account->entries)
        if ((*entry)->stack && (*entry)->stack->line == line &&
            step_account_pause_ns(account, *entry) > *SIDE_READ(account->by_line, line->index) / 2)
            return true;
    return false;
}

double step_account_line_share(const struct step_account *step, const struct line *line)
{
    enum { FEWEST_GAPS_TO_REPEAT = 3 };
    const struct account *account = step->account;
    double inside = 0, all = 0;

    if (is_a_pause(account, line))
        return 0;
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
