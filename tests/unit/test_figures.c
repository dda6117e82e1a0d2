#include "report/util/figures.h"

#include "tests/unit/support.h"

struct example {
    uint64_t value;
    const char *text;
};

static void check(struct figure (*format)(uint64_t), const struct example *examples)
{
    for (; examples->text; examples++)
        assert_string_equal(format(examples->value).text, examples->text);
}

static void counts_group_thousands(void **state)
{
    static const struct example examples[] = {
        {0, "0"}, {999, "999"}, {1000, "1,000"}, {UINT64_MAX, "18,446,744,073,709,551,615"}, {0}};

    (void)state;
    check(figure_count, examples);
}

static void sizes_change_unit_before_they_round_up_to_it(void **state)
{
    static const struct example examples[] = {{0, "0 B"},
                                              {1023, "1023 B"},
                                              {1024, "1.0 KiB"},
                                              {10200, "10 KiB"},
                                              {(1 << 20) - 1, "1.0 MiB"},
                                              {48 << 20, "48 MiB"},
                                              {UINT64_MAX, "16 EiB"},
                                              {0}};

    (void)state;
    check(figure_bytes, examples);
}

static void times_change_unit_before_they_round_up_to_it(void **state)
{
    static const struct example examples[] = {{0, "0 s"},
                                              {999, "999 ns"},
                                              {1000, "1.0 us"},
                                              {355000, "355 us"},
                                              {999999, "1.0 ms"},
                                              {99000000, "99 ms"},
                                              {360000000, "0.36 s"},
                                              {9999000000, "10.0 s"},
                                              {3600000000000, "3600 s"},
                                              {0}};

    (void)state;
    check(figure_time, examples);
}

static void shares_and_rates(void **state)
{
    (void)state;
    assert_string_equal(SHARE(0, 0), "0%");
    assert_string_equal(SHARE(1, 1000), "<1%");
    assert_string_equal(SHARE(92, 241), "38%");
    assert_string_equal(figure_rate(2.5e6).text, "2.5 MB/s");
    assert_string_equal(figure_rate(52.34e9).text, "52.3 GB/s");
}

static void scaling_does_not_overflow(void **state)
{
    (void)state;
    assert_int_equal(scaled(UINT64_C(1) << 62, 3000, 4000), UINT64_C(3) << 60);
    assert_int_equal(scaled(5, 5, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_group_thousands),
        cmocka_unit_test(sizes_change_unit_before_they_round_up_to_it),
        cmocka_unit_test(times_change_unit_before_they_round_up_to_it),
        cmocka_unit_test(shares_and_rates),
        cmocka_unit_test(scaling_does_not_overflow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
