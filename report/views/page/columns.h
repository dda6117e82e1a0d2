/*
 * The whole run in a fixed number of columns: how much of each a GPU worked, and what the host's
 * threads did while none did.
 */
#pragma once

#include "report/views/page/labels.h"

enum { MOST_COLUMN_LANES = 16 };

struct column_sums {
    uint64_t ns[SHADES];
    const struct timeline_label *example; /* the one that fills most, if any fills over half */
    uint64_t example_lead_ns;
};

struct column_lane {
    uint64_t id; /* of the GPU or the thread */
    struct column_sums *columns;
    uint64_t weight; /* the length of the gaps that a thread ended */

    const struct timeline_label *call, *wait, *sample; /* a call of MPI begins with a wait */
    uint64_t call_end, wait_end, sample_left_ns;
};

struct column_lanes {
    struct column_lane at[MOST_COLUMN_LANES];
    size_t count;
    bool is_full;
};

struct run_columns {
    struct timeline_labels *labels;
    uint64_t from, to, width_ns;
    size_t count;
    struct column_lanes gpus, threads; /* the process's first thread comes first */
    struct column_sums *outside;       /* of the cut or the recording */
    uint64_t swept;
    bool is_exiting;
    struct {
        uint64_t end;
        const struct timeline_label *label;
    } spans[MAX_OPEN_SPANS];
    size_t span_count;
};

void columns_init(struct run_columns *columns, struct timeline_labels *labels,
                  struct interval whole, size_t most);

/* As for a listener. `replay` is the second reading. */
void columns_advance(struct run_columns *columns, const struct replay *replay, uint64_t time);
void columns_observe(struct run_columns *columns, const struct replay *replay,
                     const struct event *event);

/* Writes each `merged` columns as one. */
void columns_write(const struct run_columns *columns, size_t merged, struct label_numbers *numbers,
                   struct json *json);
