/* How often the sampler looks, given what its looks cost. It reads no clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In a virtual machine a snapshot takes about 25 us from the thread. */
#define PACE_SHORTEST_NS UINT64_C(5000000)

/* All zero at the start. */
struct pace {
    uint64_t spent_ns;          /* CPU time beyond the sampler's share of the run */
    uint64_t usual_ns, rare_ns; /* together, what a look costs on average */
};

struct pace_look {
    uint64_t cost_ns, elapsed_ns; /* CPU time and wall time since the look before */
    uint64_t sampled_ns;          /* how much of the run has been sampled */
    bool is_light, has_spare_core;
};

/* Returns the mean wait before the next look. */
uint64_t pace_after(struct pace *pace, const struct pace_look *look);
