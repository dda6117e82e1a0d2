/* What perfetto.c adds to a process's plain slices. Each state starts as zeros. */
#pragma once

#include "report/exports/perfetto/tracks.h"

/* ranges.c: NVTX ranges, each written whole when it ends. */

struct perfetto_ranges {
    VEC(struct record_range) open; /* oldest first */
};

void perfetto_on_range(struct perfetto_ranges *ranges, struct tracks *tracks,
                       const struct replay *replay, const struct record_range *range);
void perfetto_end_ranges(struct perfetto_ranges *ranges, struct tracks *tracks,
                         const struct replay *replay);

/* samples.c: a flame chart for each sampled thread. */

struct perfetto_samples {
    struct map by_thread, by_stack;
    VEC(struct charted_thread *) threads;
};

void perfetto_on_sample(struct perfetto_samples *samples, struct tracks *tracks,
                        struct replay *replay, const struct record_host_sample *sample);
void perfetto_end_samples(struct perfetto_samples *samples, struct tracks *tracks);

/* launches.c: the moment at which the host handed work over. */

struct perfetto_launches {
    struct map last_by_thread;
};

/* For a kernel or a copy. Returns the arrow that should end at it, or 0. */
uint64_t perfetto_on_work(struct perfetto_launches *launches, struct tracks *tracks,
                          struct profile *profile, const struct record *work);

/* layers.c: the phase, layers and operator of each stream's work. */

struct perfetto_layers {
    struct map by_stream, by_stack;
    VEC(struct charted_stream *) streams;
};

/* For a kernel or a copy. */
void perfetto_on_layer_work(struct perfetto_layers *layers, struct tracks *tracks,
                            struct replay *replay, const struct record *work);
void perfetto_end_layers(struct perfetto_layers *layers, struct tracks *tracks);

/* steps.c: reads the trace again, since steps are only known at its end. */
void perfetto_write_steps(struct tracks *tracks, struct profile *profile);
