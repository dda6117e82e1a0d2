/* The entries of a cubin's sections whose names start with ".nv.info". NVIDIA publishes no format.
 */
#pragma once

#include "common/util/byte_run.h"

enum cubin_attribute_kind {
    ATTRIBUTE_MOST_THREADS = 0x05,
    ATTRIBUTE_EXTERNAL_SYMBOLS = 0x0f, /* that the function reaches, through its callees too */
    ATTRIBUTE_EXACT_THREADS = 0x10,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_STACK_SIZE = 0x12, /* with its callees' frames, and -1 if they recurse */
    ATTRIBUTE_MOST_REGISTERS = 0x1b,
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_TOOLKIT = 0x37, /* 126 for CUDA 12.6 */
    ATTRIBUTE_ANNOTATIONS = 0x55,
};

/* It has either a small value or data. */
struct cubin_attribute {
    uint8_t kind;
    uint16_t value;
    struct byte_run data;
};

/* Takes the first attribute off `rest`. */
static inline bool cubin_next_attribute(struct byte_run *rest, struct cubin_attribute *attribute)
{
    enum { HAS_DATA = 4 };
    struct {
        uint8_t format, kind;
        uint16_t value;
    } header;

    if (!read_at(*rest, 0, &header, sizeof header))
        return false;

    uint64_t size = header.format == HAS_DATA ? header.value : 0, end = sizeof header + size;

    *attribute =
        (struct cubin_attribute){header.kind, header.value, part_of(*rest, sizeof header, size)};
    *rest = end < rest->size ? part_of(*rest, end, rest->size - end) : (struct byte_run){0};
    return true;
}
