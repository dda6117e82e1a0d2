/* One driver allocation, as the pool knows it. */
#pragma once

#include "common/trace/records.h"

/* Blocks are interchangeable when their keys are equal. */
struct pool_key {
    uint64_t context;
    uint64_t capacity;
    uint64_t variant;
    uint32_t memory;
    uint32_t flags;
};

struct pool_block {
    struct pool_key key;
    uint64_t address;
    uint64_t bytes;  /* the size that the program must be shown */
    uint64_t pitch;  /* 0 unless pitched */
    uint64_t extent; /* the size that the driver holds */
    uint64_t ticket; /* of its last fill, or 0 */
    uint64_t fill_ns; /* what starting that fill took */
    void *owner;
    int device;
    bool is_reusable;
};
