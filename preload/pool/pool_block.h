/* One driver allocation, as the pool knows it. */
#pragma once

#include "common/trace/records.h"

#include <stddef.h>

/* Blocks are interchangeable when their keys are equal. */
struct pool_key {
    uint64_t context;
    uint64_t capacity;
    uint64_t variant;
    uint32_t memory;
    uint32_t flags;
};

/* In place of a ticket. */
#define POOL_UNFILLED UINT64_MAX
#define POOL_BEING_FILLED (UINT64_MAX - 1)

struct pool_block {
    struct pool_key key;
    uint64_t address;
    uint64_t bytes;  /* the size that the program must be shown */
    uint64_t pitch;  /* 0 unless pitched */
    uint64_t extent; /* the size that the driver holds */
    uint64_t ticket; /* of an idle block's fill; 0 if it needs none */
    void *owner;
    int device;
    bool is_reusable;
    bool is_beside_stale; /* see pool_vacate */
};

enum { POOL_BATCH = 16 };

/* Blocks of one key that are filled together. */
struct pool_batch {
    size_t count;
    struct {
        uint64_t address, bytes, extent;
    } blocks[POOL_BATCH];
};
