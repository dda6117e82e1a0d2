/*
 * A rank's summary as bytes, which outlast its profile and may come from another process. They are
 * this build's structures, so they are a cache and no format: only the same build reads them.
 */
#pragma once

#include "report/job/keepsakes.h"
#include "report/job/rank.h"

struct parcel {
    uint8_t *bytes; /* to be freed */
    size_t size;
};

struct parcel parcel_wrap(const struct rank_summary *summary);

/* The lists go into `arena`. Returns false if the bytes make no sense. */
bool parcel_unwrap(struct parcel parcel, struct keepsakes *kept, struct arena *arena,
                   struct rank_summary *summary);
