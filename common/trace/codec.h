/* Records to bytes and back. Pure functions: any thread may call them. */
#pragma once

#include "common/trace/format.h"
#include "common/trace/records.h"

enum {
    CODEC_MAX_NUMBER = 10,
    CODEC_MAX_PREFIX = 8 + RECORD_MAX_FIELDS * CODEC_MAX_NUMBER, /* all but the data */
    CODEC_MAX_RECORD = 1 << 15,
};

enum decode_status { DECODE_OK, DECODE_SHORT, DECODE_DAMAGED };

/* The most bytes that a record can take. Its data must not exceed TRACE_MAX_DATA. */
static inline size_t codec_bound(const struct record *record)
{
    return CODEC_MAX_PREFIX + (size_t)record->size;
}

/* Returns how many bytes it wrote. */
size_t codec_encode(const struct record *record, uint8_t *out);

/* On DECODE_OK, advances `*cursor`; the record's data points into the input. */
enum decode_status codec_decode(const uint8_t **cursor, const uint8_t *end, struct record *out);

/* The same, but of an event it may read only the type and the time, and test only the checksum. */
enum decode_status codec_skim(const uint8_t **cursor, const uint8_t *end, struct record *out);

static inline uint8_t *codec_put_number(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

/* Returns the byte after the number, or NULL when it is cut or too long. */
static inline const uint8_t *codec_get_number(const uint8_t *in, const uint8_t *end, uint64_t *out)
{
    uint64_t value = 0;

    for (unsigned shift = 0; in < end && shift < 64; shift += 7) {
        uint8_t byte = *in++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *out = value;
            return in;
        }
    }
    return NULL;
}
