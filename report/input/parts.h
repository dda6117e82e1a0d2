/* Runs of bytes that a trace holds in several records, each of which names the one before. */
#pragma once

#include "common/util/byte_run.h"
#include "report/input/catalog.h"

struct joined_parts {
    struct byte_run bytes; /* empty if the parts are missing or damaged */
    void *derived;         /* what the caller has made of them */
};

/* `type` is RECORD_BYTES or RECORD_LINE_TABLE, and `id` is the last part's. Never NULL. */
struct joined_parts *parts_join(const struct catalog *catalog, enum record_type type, uint64_t id);
