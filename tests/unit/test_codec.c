#include "common/trace/codec.h"

#include "common/trace/schema.h"
#include "tests/unit/support.h"

#include <string.h>

static uint8_t wire[CODEC_MAX_RECORD];

static size_t encode(const struct record *record)
{
    size_t size = codec_encode(record, wire);

    assert_in_range(size, 1, codec_bound(record));
    return size;
}

/* Much input after a record opens quicker paths, which must agree with the plain one. */
static void check_with_more_input(size_t size, enum decode_status status,
                                  const struct record *plain)
{
    const uint8_t *cursor = wire, *skimmed = wire, *end = wire + sizeof wire;
    struct record record;

    assert_int_equal(codec_decode(&cursor, end, &record), status);
    assert_ptr_equal(cursor, status == DECODE_OK ? wire + size : wire);
    if (status != DECODE_OK)
        return;
    assert_memory_equal(&record, plain, sizeof record);
    record = (struct record){0};
    assert_int_equal(codec_skim(&skimmed, end, &record), DECODE_OK);
    assert_ptr_equal(skimmed, cursor);
    assert_int_equal(record.type, plain->type);
    assert_int_equal(record.time, plain->time);
}

static enum decode_status decode(size_t size, struct record *record)
{
    const uint8_t *cursor = wire;
    enum decode_status status = codec_decode(&cursor, wire + size, record);

    assert_ptr_equal(cursor, status == DECODE_OK ? wire + size : wire);
    if (status != DECODE_SHORT)
        check_with_more_input(size, status, record);
    return status;
}

static enum decode_status decode_body(const uint8_t *body, size_t size, struct record *record)
{
    memcpy(wire, body, size);
    wire[size] = 0x5a;
    for (size_t i = 0; i < size; i++)
        wire[size] = (uint8_t)(wire[size] + body[i]);
    return decode(size + 1, record);
}

static void random_records_round_trip(void **state)
{
    static uint8_t data[TRACE_MAX_DATA];
    uint64_t random = 1;

    (void)state;
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)random_next(&random);
    for (int round = 0; round < 50000; round++) {
        struct record in = {(uint32_t)random_below(&random, 256),
                            round ? (uint32_t)random_below(&random, 20) : TRACE_MAX_DATA, data};
        struct record out;

        for (size_t i = random_below(&random, RECORD_MAX_FIELDS + 1); i-- > 0;)
            in.field[i] =
                round % 7 ? random_next(&random) >> random_below(&random, 64) : UINT64_MAX;
        memset(&out, 0xff, sizeof out);
        assert_int_equal(decode(encode(&in), &out), DECODE_OK);
        assert_int_equal(out.type, in.type);
        assert_int_equal(out.size, in.size);
        /* What lies past a known record's own fields may never have been set, and is not written.
         */
        for (size_t i = 0; in.type < RECORD_TYPES && i < RECORD_MAX_FIELDS; i++)
            if (record_schemas[in.type].name && !record_schemas[in.type].fields[i].name)
                in.field[i] = 0;
        assert_memory_equal(out.field, in.field, sizeof in.field);
        assert_memory_equal(out.data, data, in.size);
    }
}

static void the_bytes_are_those_of_the_format(void **state)
{
    static const uint8_t expected[] = {47, 2, 8, 0, 0xac, 0x02, 5, 0x46};

    (void)state;
    assert_int_equal(encode(&(struct record){RECORD_USE, .use = {.time = 300, .address = 5}}),
                     sizeof expected);
    assert_memory_equal(wire, expected, sizeof expected);
}

static void a_launch_an_hour_into_a_run_fits_in_32_bytes(void **state)
{
    struct record launch = {RECORD_KERNEL, .kernel = {.time = UINT64_C(3600000000000),
                                                      .duration = 2000000,
                                                      .shape = 300,
                                                      .queue = 8,
                                                      .correlation = 20000000,
                                                      .lead = 1000000,
                                                      .scope = 100,
                                                      .stack = 1000}};

    (void)state;
    assert_in_range(encode(&launch), 1, 32);
}

static void every_part_of_a_record_is_short(void **state)
{
    struct record record = {RECORD_STRING, 5, "relax", .id = 1000};

    (void)state;
    for (size_t size = encode(&record); size-- > 0;)
        assert_int_equal(decode(size, &record), DECODE_SHORT);
}

static void every_change_of_one_byte_is_caught(void **state)
{
    size_t size = encode(&(struct record){RECORD_STRING, 5, "relax", .field = {1000, 1 << 30}});
    struct record record;

    (void)state;
    for (size_t i = 0; i < size; i++) {
        /* A changed size moves the check too, so that is only caught 255 times in 256. */
        for (int step = 1; i != 2 && step < 256; step++) {
            wire[i] = (uint8_t)(wire[i] + step);
            assert_int_not_equal(decode(size, &record), DECODE_OK);
            wire[i] = (uint8_t)(wire[i] - step);
        }
    }
}

static void skimming_catches_every_change_of_one_byte(void **state)
{
    static const uint8_t data[60] = {1, 2, 3, [20] = 200, [35] = 7, [40] = 9};
    struct record record;

    (void)state;
    for (uint32_t length = 0; length < sizeof data; length++) {
        size_t size = encode(&(struct record){RECORD_USE, length, data, .use = {300, 5}});

        for (size_t i = 0; i < size; i++) {
            const uint8_t *cursor = wire;

            wire[i] ^= 0x10;
            if (i != 2 && i != 3)
                assert_int_equal(codec_skim(&cursor, wire + sizeof wire, &record), DECODE_DAMAGED);
            wire[i] ^= 0x10;
        }
    }
}

static void malformed_numbers_and_zeros_are_damage(void **state)
{
    static const uint8_t runs_into_check[] = {47, 1, 6, 0, 0x80};
    static const uint8_t too_long[] = {47,  1,   16,  0,   128, 128, 128, 128,
                                       128, 128, 128, 128, 128, 128, 1};
    static const uint8_t zeros[8];
    struct record record;

    (void)state;
    assert_int_equal(decode_body(runs_into_check, sizeof runs_into_check, &record), DECODE_DAMAGED);
    assert_int_equal(decode_body(too_long, sizeof too_long, &record), DECODE_DAMAGED);
    assert_int_equal(decode_body(zeros, sizeof zeros, &record), DECODE_DAMAGED);
}

static void fields_from_a_later_version_are_skipped(void **state)
{
    static const uint8_t body[] = {47, 16, 21, 0,  1,  2,  3,  4,  5,  6,
                                   7,  8,  9,  10, 11, 12, 13, 14, 15, 16};
    struct record record;

    (void)state;
    assert_int_equal(decode_body(body, sizeof body, &record), DECODE_OK);
    assert_int_equal(record.field[RECORD_MAX_FIELDS - 1], RECORD_MAX_FIELDS);
    assert_int_equal(record.size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_records_round_trip),
        cmocka_unit_test(the_bytes_are_those_of_the_format),
        cmocka_unit_test(a_launch_an_hour_into_a_run_fits_in_32_bytes),
        cmocka_unit_test(every_part_of_a_record_is_short),
        cmocka_unit_test(every_change_of_one_byte_is_caught),
        cmocka_unit_test(skimming_catches_every_change_of_one_byte),
        cmocka_unit_test(malformed_numbers_and_zeros_are_damage),
        cmocka_unit_test(fields_from_a_later_version_are_skipped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
