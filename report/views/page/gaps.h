/*
 * What the host usually does in a gap. One gap is mostly too short to hold a sample, so the samples
 * of all gaps of about its length between the same two pieces of work speak for it.
 */
#pragma once

#include "report/views/page/labels.h"

enum { MOST_GAP_CAUSES = 32, MOST_GAP_THREADS = 32 };

struct gap_tally {
    uint64_t samples, sampled_ns, longest_period_ns;
    struct {
        const struct timeline_label *label;
        uint64_t samples;
    } causes[MOST_GAP_CAUSES];
    size_t count;
};

struct usual_gap {
    struct timeline_label label; /* complete after gaps_finish */
    const char *next_work;
    uint64_t ns;             /* of all such gaps */
    struct gap_tally *tally; /* NULL if no sample fell in such a gap */
};

struct usual_gaps {
    struct timeline_labels *labels;
    struct map by_place;
    struct record_host_sample latest[MOST_GAP_THREADS]; /* by a thread's id, modulo their number */
    VEC(struct usual_gap *) list;
    uint64_t last_work;
    struct {
        uint64_t thread;
        struct gap_tally tally;
    } open[MOST_GAP_THREADS];
    size_t open_count;
};

/* For every sample, and whether it fell in the open gap. */
void gaps_add_sample(struct usual_gaps *gaps, const struct record *sample, bool is_in_gap);

/* For every piece of GPU work. Returns the label of the gap before it, or NULL if `ns` is 0. */
const struct timeline_label *gaps_close(struct usual_gaps *gaps, const struct event *event,
                                        uint64_t ns);
void gaps_finish(struct usual_gaps *gaps);
