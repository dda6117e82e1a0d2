/* Reading bytes that nobody has checked, such as a cubin's, without going past their end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct byte_run {
    const uint8_t *at;
    size_t size;
};

/* Empty unless all of it is inside. */
static inline struct byte_run part_of(struct byte_run whole, uint64_t offset, uint64_t size)
{
    if (!size || offset > whole.size || size > whole.size - offset)
        return (struct byte_run){0};
    return (struct byte_run){whole.at + offset, size};
}

static inline bool read_at(struct byte_run whole, uint64_t offset, void *out, size_t size)
{
    struct byte_run part = part_of(whole, offset, size);

    if (part.at)
        memcpy(out, part.at, size);
    return part.at;
}
