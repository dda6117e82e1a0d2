#include "collector/host/pace.h"

#include "common/util/clock.h"

/* The period grows with the run, so that the number of samples grows only with its logarithm. */
enum { SAMPLES_PER_AGE = 2000, LIGHT_SAMPLES_PER_AGE = 500 };

/* The sampler's CPU time keeps to an allowance and this part of the run, or of a spare core. */
enum { BUDGET_DIVISOR = 200, SPARE_BUDGET_DIVISOR = 100 };

#define ALLOWANCE_NS (30 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_S

/*
 * A busy virtual machine can bill one look for 20 ms. Paid off within a few looks, that would leave
 * a second of the run unsampled. So what far exceeds the usual cost is spread over many.
 */
static void note_cost(struct pace *pace, uint64_t cost_ns)
{
    enum { USUAL_LOOKS = 8, RARE_LOOKS = 128, MOST_TIMES_USUAL = 3 };
    uint64_t excess = since(MOST_TIMES_USUAL * pace->usual_ns + 100 * NS_PER_US, cost_ns);

    pace->usual_ns = (pace->usual_ns * (USUAL_LOOKS - 1) + cost_ns - excess) / USUAL_LOOKS;
    pace->rare_ns = (pace->rare_ns * (RARE_LOOKS - 1) + excess) / RARE_LOOKS;
}

uint64_t pace_after(struct pace *pace, const struct pace_look *look)
{
    uint64_t period = look->sampled_ns / (look->is_light ? LIGHT_SAMPLES_PER_AGE : SAMPLES_PER_AGE),
             divisor = look->has_spare_core ? SPARE_BUDGET_DIVISOR : BUDGET_DIVISOR;

    note_cost(pace, look->cost_ns);
    pace->spent_ns = since(look->elapsed_ns / divisor, pace->spent_ns + look->cost_ns);

    uint64_t affordable = (pace->usual_ns + pace->rare_ns) * divisor;

    if (pace->spent_ns > ALLOWANCE_NS / 4 * 3 && period < affordable)
        period = affordable;
    return period < PACE_SHORTEST_NS    ? PACE_SHORTEST_NS
           : period > LONGEST_PERIOD_NS ? LONGEST_PERIOD_NS
                                        : period;
}
