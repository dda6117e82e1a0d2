/*
 * Single events for the page: those of a typical step, and of the whole run if they are few. A run
 * with no steps gets a stretch from its middle in place of one.
 */
#pragma once

#include "report/views/page/gaps.h"
#include "report/views/page/slice_buffer.h"

enum level { LEVEL_MEMORY, LEVEL_TENSORS, LEVELS };

extern const char *const level_names[LEVELS];

struct run_slices {
    struct timeline_labels *labels;
    struct interval cut;
    bool is_in_cut;
    struct usual_gaps gaps;
    struct map lanes;
    VEC(struct slice_lane *) lane_list;
    bool lacks_lanes;
    bool is_in_stretch; /* the current buffer began with a step, or in the middle of the run */
    struct slice_buffer *whole, *current, *best;
    uint64_t best_ns, best_miss_ns; /* that step's length, and how far it is off the median */
    uint64_t idle_since, launches, last_launch, live[LEVELS];
};

void slices_init(struct run_slices *slices, struct timeline_labels *labels, struct interval cut,
                 size_t most);

/* As for a listener. `replay` is the second reading. */
void slices_advance(struct run_slices *slices, const struct replay *replay, uint64_t time);
void slices_observe(struct run_slices *slices, const struct event *event,
                    const uint64_t live[LEVELS]);
void slices_finish(struct run_slices *slices);

void slices_write(const struct run_slices *slices, struct label_numbers *numbers,
                  struct json *json);
