/*
 * Whether a run holds the data that a gate needs. A gate that passes because nobody looked would be
 * worse than none. Each answer is NULL, or a clause that says what is missing.
 */
#pragma once

#include "report/runs/run.h"

/* For a cut that leaves nothing of the run, or of one of its ranks. */
const char *gate_why_nothing_counts(struct run *run);

/* The same, and for whole processes that are missing. */
const char *gate_why_run_is_short(struct run *run, const struct run_options *options);

/* A run that failed has not done all of its work, so its totals say nothing of a good one's. */
const char *gate_why_run_failed(struct run *run, const struct run_options *options);

/* For one rule, or "any". That leaves out the rules of --deep, unless `needs_deep`. */
const char *gate_why_rule_is_blind(struct profile *profile, const char *rule, bool needs_deep);

/* Whether CUPTI's records, of unified memory too, may lack some of what happened. */
bool gate_doubts_cupti(const struct profile *profile);

/* Whether graphs were launched and no GPU work has a record, as when CUPTI stays silent. */
bool gate_lacks_graph_work(const struct profile *profile);
