/* A launch, copy or wait, as it passes from the program's thread to the thread that records it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum light_kind { LIGHT_KERNEL, LIGHT_GRAPH, LIGHT_COPY, LIGHT_STREAM_WAIT, LIGHT_CONTEXT_WAIT };

/* Fields that only a copy has are zero for other work. */
struct light_work {
    uint64_t called, returned;
    uint64_t stream, context;
    uint64_t bytes;
    struct timer *timer; /* NULL unless it is one of the sample */

    /*
     * A variant is a kernel with one shape, stack and product, or a kind of copy with one size and
     * stack. Its work is taken to last alike. Until it is timed, its family stands in: all work of
     * that kernel or kind and size.
     */
    uint32_t variant, family;
    uint32_t shape, name, stack, scope, thread, serial, product;
    uint32_t count; /* of the copies in a batch */
    uint8_t kind, direction, host;
    uint8_t device, source_device, target_device;
    bool is_stack_likely, is_on_legacy_stream, opens_product;
    bool blocks;     /* the call returns only when the work is done */
    bool is_carried; /* its time is in that of the first part of its batch */
};

/* What the driver is told about a kernel or graph at its launch. */
struct light_launch {
    void *handle;
    uint32_t grid[3], block[3];
    uint32_t shared, label;
};
