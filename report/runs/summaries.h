/*
 * A finished trace's summary, saved in a hidden file beside it, so that the job's report need not
 * read the trace. A file that is stale, damaged or another build's is passed over. Any thread.
 */
#pragma once

#include "report/job/parcel.h"
#include "report/runs/run.h"

/* Of a profile that has been read. */
struct parcel summaries_of_profile(struct profile *profile);

/* The saved one if it fits the options, or else a new one. It has no bytes if there is none. */
struct parcel summaries_get(struct run *run, const struct source *source,
                            const struct run_options *options);

/*
 * Saves those of the run's finished traces, and complains of any that it cannot write. A rank of a
 * launcher takes only its share of them.
 */
void summaries_save_share(struct run *run, const struct run_options *options);
