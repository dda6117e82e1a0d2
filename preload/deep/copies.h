/*
 * --deep: hashes of the bytes that cross between host and device, and of what the device still
 * holds where an upload went. The bytes themselves are never recorded. Any thread, and never for
 * a copy that is being captured.
 */
#pragma once

#include "common/trace/records.h"

#include <cuda.h>

struct deep_copy {
    struct record_hash hash; /* bytes is 0 if there is nothing to hash */
    uint64_t spent_ns;       /* on checking the device: not the program's time */
    CUstream stream;
    bool is_pending; /* the host's bytes may change until the stream reaches the copy */
};

struct deep_copy deep_before_copy(uint64_t target, uint64_t source, uint64_t bytes, CUstream stream,
                                  bool is_async);
void deep_after_copy(struct deep_copy *copy, uint32_t stack);

/* Before a device block is freed. Returns the time that was not the program's. */
uint64_t deep_before_free(uint64_t address);

/* These addresses have a new owner, whose bytes say nothing about what was uploaded before. */
void deep_forget_uploads(uint64_t address, uint64_t bytes);
