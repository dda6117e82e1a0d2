#include "common/trace/codec.h"

#include <string.h>

/* type, field count, then the whole record's size in two bytes */
enum { FRAME_SIZE = 4, CHECK_SEED = 0x5a };

_Static_assert(CODEC_MAX_PREFIX + TRACE_MAX_DATA < CODEC_MAX_RECORD, "the largest record must fit");

/* A plain sum catches every one-byte change. The seed keeps a run of zeros from passing. */
static uint8_t add_bytes(uint8_t sum, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum = (uint8_t)(sum + bytes[i]);
    return sum;
}

/* An initializer that names one member of the record's union need not clear what lies past it. */
static const uint8_t declared_fields[UINT8_MAX + 1] = {
#define RECORD(type, name, number, ...) [number] = sizeof(struct record_##name) / sizeof(uint64_t),
#include "common/trace/records.def"
};

/* Up to the last that is not 0. */
static size_t count_fields(const struct record *record)
{
    size_t declared = declared_fields[(uint8_t)record->type];
    size_t count = declared ? declared : RECORD_MAX_FIELDS;

    while (count > 0 && record->field[count - 1] == 0)
        count--;
    return count;
}

size_t codec_encode(const struct record *record, uint8_t *out)
{
    uint8_t *cursor = out + FRAME_SIZE;
    size_t count = count_fields(record);
    uint64_t sum = CHECK_SEED;

    for (size_t i = 0; i < count; i++) {
        uint64_t value = record->field[i];

        for (; value >= 0x80; value >>= 7)
            sum += *cursor++ = (uint8_t)(value | 0x80);
        sum += *cursor++ = (uint8_t)value;
    }
    if (record->size)
        memcpy(cursor, record->data, record->size);

    size_t size = (size_t)(cursor - out) + record->size + 1;

    sum += out[0] = (uint8_t)record->type;
    sum += out[1] = (uint8_t)count;
    sum += out[2] = (uint8_t)size;
    sum += out[3] = (uint8_t)(size >> 8);
    out[size - 1] = add_bytes((uint8_t)sum, cursor, record->size);
    return size;
}

/*
 * As codec_get_number, but also adds up the bytes, so that a record is gone through only once.
 * It has no end to look for: CODEC_MAX_NUMBER bytes must be readable.
 */
static inline const uint8_t *sum_number(const uint8_t *in, uint64_t *out, uint64_t *sum)
{
    uint64_t value = 0;

#pragma GCC unroll 10
    for (unsigned i = 0; i < CODEC_MAX_NUMBER; i++) {
        uint64_t byte = in[i];

        *sum += byte;
        /* The 1 takes away the top bit of the byte before. */
        value += (byte - (i > 0)) << 7 * i;
        if (byte < 0x80) {
            *out = value;
            return in + i + 1;
        }
    }
    return NULL;
}

enum decode_status codec_decode(const uint8_t **cursor, const uint8_t *end, struct record *out)
{
    static const uint64_t no_fields[RECORD_MAX_FIELDS];
    const uint8_t *start = *cursor;

    if (end - start < FRAME_SIZE)
        return DECODE_SHORT;

    size_t count = start[1];
    size_t size = start[2] | (size_t)start[3] << 8;

    if (size <= FRAME_SIZE || size > CODEC_MAX_RECORD)
        return DECODE_DAMAGED;
    if ((size_t)(end - start) < size)
        return DECODE_SHORT;

    const uint8_t *check = start + size - 1;
    const uint8_t *in = start + FRAME_SIZE;

    uint64_t sum = CHECK_SEED + start[0] + count + size + (size >> 8);
    size_t i = 0;

    /* A copy, because compilers clear this much with a string instruction that is slow to start. */
    memcpy(out->field, no_fields, sizeof out->field);
    out->type = start[0];
    if (count <= RECORD_MAX_FIELDS && end - in >= RECORD_MAX_FIELDS * CODEC_MAX_NUMBER)
        for (; i < count; i++)
            if (!(in = sum_number(in, &out->field[i], &sum)))
                return DECODE_DAMAGED;

    /* Near the end of the input, and for a later version's fields. */
    const uint8_t *summed = in;

    for (uint64_t skipped; in && i < count; i++)
        in = codec_get_number(in, check, i < RECORD_MAX_FIELDS ? &out->field[i] : &skipped);
    if (!in || in > check || add_bytes((uint8_t)sum, summed, (size_t)(check - summed)) != *check)
        return DECODE_DAMAGED;
    out->data = in;
    out->size = (uint32_t)(check - in);
    *cursor = check + 1;
    return DECODE_OK;
}

enum decode_status codec_skim(const uint8_t **cursor, const uint8_t *end, struct record *out)
{
    enum { USUAL_SIZE = 48 };
    const uint8_t *start = *cursor;

    if (end - start < USUAL_SIZE || !record_is_event(start[0]) || !start[1] || start[3] ||
        start[2] <= FRAME_SIZE || start[2] > USUAL_SIZE)
        return codec_decode(cursor, end, out);

    int8_t checked = (int8_t)(start[2] - 1);
    uint8_t sum = CHECK_SEED;

    /* With a fixed length and no branch, this becomes a few vector instructions. */
    for (int8_t i = 0; i < (int8_t)USUAL_SIZE; i++)
        sum = (uint8_t)(sum + (start[i] & -(i < checked)));

    uint64_t unused = 0;
    const uint8_t *in = sum_number(start + FRAME_SIZE, &out->time, &unused);

    if (sum != start[checked] || !in || in > start + checked)
        return DECODE_DAMAGED;
    out->type = start[0];
    *cursor = start + checked + 1;
    return DECODE_OK;
}
