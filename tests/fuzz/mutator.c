/* Mutates whole records and fields. Byte mutations alone mostly break a record's framing. */
#include "tests/fuzz/input.h"

#include "common/trace/codec.h"
#include "report/util/figures.h"
#include "tests/unit/random.h"

#include <string.h>

enum { LONGEST_DATA = 512 };

struct place {
    size_t start, size;
    struct record record;
};

/* Returns false if the input has no whole record. */
static bool choose(const uint8_t *input, size_t size, uint64_t *random, struct place *place)
{
    const uint8_t *cursor = input + INPUT_RECORDS, *start = cursor;
    struct record record;
    uint64_t seen = 0;

    for (; codec_decode(&cursor, input + size, &record) == DECODE_OK; start = cursor)
        if (random_below(random, ++seen) == 0)
            *place = (struct place){(size_t)(start - input), (size_t)(cursor - start), record};
    return seen;
}

static uint64_t odd_value(uint64_t *random, uint64_t old, uint64_t elsewhere)
{
    const uint64_t power = UINT64_C(1) << random_below(random, 64);
    const uint64_t values[] = {0,           random_below(random, 20),      power,   power - 1,
                               old + power, old - random_below(random, 4), old + 1, elsewhere,
                               UINT64_MAX};

    return values[random_below(random, sizeof values / sizeof *values)];
}

/* Puts the record, or with NULL nothing, in the place. Returns the input's new size. */
static size_t replace(uint8_t *input, size_t size, size_t capacity, const struct place *place,
                      const struct record *record)
{
    static uint8_t wire[CODEC_MAX_RECORD];
    size_t length = record ? codec_encode(record, wire) : 0;
    uint8_t *out = input + place->start;

    if (size - place->size + length > capacity)
        return size;
    memmove(out + length, out + place->size, size - place->start - place->size);
    memcpy(out, wire, length);
    return size - place->size + length;
}

size_t LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t capacity, unsigned seed)
{
    enum { ANY_BYTES, COMMAND, REMOVE, RETYPE, DATA, REPEAT, FIELD, CHOICES = 12 };
    uint64_t random = seed, choice = random_below(&random, CHOICES);
    struct place place = {0}, other = {0};
    uint8_t data[LONGEST_DATA] = {0};

    if (choice == COMMAND && size >= INPUT_BODY) {
        input[random_below(&random, INPUT_BODY)] = (uint8_t)random_next(&random);
        return size;
    }
    if (choice == ANY_BYTES || size < INPUT_RECORDS || !choose(input, size, &random, &place) ||
        !choose(input, size, &random, &other))
        return LLVMFuzzerMutate(input, size, capacity);
    if (choice == REMOVE)
        return replace(input, size, capacity, &place, NULL);

    struct record record = place.record;
    size_t field = random_below(&random, RECORD_MAX_FIELDS);

    record.size = (uint32_t)smaller(record.size, sizeof data);
    record.data = memcpy(data, record.data, record.size);
    if (choice == RETYPE)
        record.type = (uint32_t)random_below(&random, RECORD_TYPES + 1);
    else if (choice == DATA)
        record.size = (uint32_t)LLVMFuzzerMutate(data, record.size, sizeof data);
    else
        record.field[field] = odd_value(&random, record.field[field], other.record.field[field]);
    if (choice == REPEAT)
        place = (struct place){other.start + other.size, 0};
    return replace(input, size, capacity, &place, &record);
}
