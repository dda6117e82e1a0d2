/*
 * Follows a few warps through a kernel's code, to see which of their threads reach each instruction
 * and which addresses they ask for. Long loops are cut short. One thread at a time.
 */
#pragma once

#include "report/code/functions.h"
#include "report/code/requests.h"

struct walked_instruction {
    uint64_t visits;
    uint64_t lanes;    /* summed over the visits; where data decides, the most that it can be */
    uint64_t guesses;  /* visits at which data decided the guard or the branch */
    bool may_run_more; /* it lies in a loop that was cut short, or whose rounds data decides */
    struct requests requests;
};

struct warp_walks {
    struct walked_instruction *instructions; /* as many as the function has */
    uint64_t warps, threads;
    uint64_t idle_threads; /* which exit before they touch memory or compute */
    bool has_lost_threads; /* some were not followed to their exit */
};

/* What a walk takes a test of data to give. All of a warp's lanes get the same answer. */
enum walk_answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES, ANSWER_VARIED };

struct walk_plan {
    enum walk_answer answer;
    uint32_t rounds;       /* of a loop, after which a warp leaves it; 0 for as many as are cheap */
    bool is_of_last_block; /* only its first warp is followed */
};

/*
 * `launches` are RECORD_ARGUMENTS, at least one. `samples` has a count for each instruction, and
 * decides the way where data would.
 */
struct warp_walks warp_walk(struct arena *arena, const struct gpu_function *function,
                            const struct record *const *launches, size_t launch_count,
                            const uint64_t *samples);

/* The same for one launch, without samples. */
struct warp_walks warp_walk_by_plan(struct arena *arena, const struct gpu_function *function,
                                    const struct record *launch, struct walk_plan plan);
