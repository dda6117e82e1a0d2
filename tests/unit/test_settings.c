#include "common/settings/settings.h"

#include "tests/unit/support.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static struct settings settings;
static char problem[512];

static bool read_with(const char *variable, const char *text)
{
    clearenv();
    setenv(variable, text, 1);
    settings = settings_defaults();
    return settings_read_environment(&settings, problem, sizeof problem);
}

static void an_empty_variable_is_an_unset_one(void **state)
{
    (void)state;
    for (const struct setting *setting = setting_table; setting->option; setting++) {
        assert_true(read_with(setting->variable, ""));
        assert_int_equal(settings.level, 2);
        assert_int_equal(settings.pooled, 7);
        assert_null(settings.output);
    }
}

static void each_variable_is_named_after_its_option(void **state)
{
    (void)state;
    for (const struct setting *setting = setting_table; setting->option; setting++) {
        char expected[64] = "CUPROF_", *out = strchr(expected, '\0');

        for (const char *c = setting->option; *c; c++)
            *out++ = (char)(*c == '-' ? '_' : toupper(*c));
        assert_string_equal(setting->variable, expected);
    }
}

static void pool_lists(void **state)
{
    static const struct {
        const char *text;
        unsigned pooled;
    } lists[] = {{"device", 1},
                 {"Managed, PINNED", 6},
                 {"device+pinned,", 5},
                 {"all", 7},
                 {"none", 0},
                 {"off", 0},
                 {"1", 7}};

    (void)state;
    for (size_t i = 0; i < LENGTH(lists); i++) {
        assert_true(read_with("CUPROF_POOL", lists[i].text));
        assert_int_equal(settings.pooled, lists[i].pooled);
    }
}

static void a_pool_limit_is_a_size_or_a_share(void **state)
{
    (void)state;
    assert_true(read_with("CUPROF_POOL_LIMIT", "512 mb"));
    assert_int_equal(settings.pool_limit, 512 << 20);
    assert_true(settings.has_pool_limit && settings.pool_share == 0);
    assert_true(read_with("CUPROF_POOL_LIMIT", "25%"));
    assert_true(settings.has_pool_limit && settings.pool_share == 0.25);
}

static void a_sample_period_goes_to_the_nearest_power_of_two(void **state)
{
    static const struct {
        const char *text;
        unsigned power;
    } periods[] = {{"32", 5}, {"1000", 10}, {"1500", 10}, {"1600", 11}, {"64k", 16}, {"2G", 31}};

    (void)state;
    for (size_t i = 0; i < LENGTH(periods); i++) {
        assert_true(read_with("CUPROF_SAMPLE_PERIOD", periods[i].text));
        assert_int_equal(settings.sample_period_log2, periods[i].power);
    }
}

static void a_bad_value_is_named_and_leaves_the_default(void **state)
{
    static const char *const bad[][2] = {
        {"CUPROF_LEVEL", "4"},
        {"CUPROF_LEVEL", "two"},
        {"CUPROF_POOL", "device,host"},
        {"CUPROF_POOL", ","},
        {"CUPROF_POOL_LIMIT", "120%"},
        {"CUPROF_POOL_FILL", "ones"},
        {"CUPROF_MAX_SIZE", "1K"},
        {"CUPROF_DEEP", "maybe"},
        {"CUPROF_DURATION", "0"},
        {"CUPROF_GRAPHS", "all"},
        {"CUPROF_SAMPLE_PERIOD", "31"},
        {"CUPROF_TOP", "-1"},
        {"CUPROF_SUPPRESS", "missing.txt"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(bad); i++) {
        assert_false(read_with(bad[i][0], bad[i][1]));
        assert_non_null(strstr(problem, bad[i][0]));
        assert_non_null(strstr(problem, "expected"));
        assert_true(settings.level == 2 && settings.pooled == 7 && !settings.has_pool_limit);
        assert_true(!settings.max_size && !settings.deep && settings.sample_period_log2 == 16);
    }
}

static void good_values_apply_beside_more_bad_ones_than_the_message_holds(void **state)
{
    char small[40];

    (void)state;
    read_with("CUPROF_LEVEL", "high");
    setenv("CUPROF_DEEP", "very", 1);
    setenv("CUPROF_DELAY", "200ms", 1);
    assert_false(settings_read_environment(&settings, small, sizeof small));
    assert_int_equal(strlen(small), sizeof small - 1);
    assert_int_equal(settings.delay_ns, 200000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_empty_variable_is_an_unset_one),
        SCRATCH_TEST(each_variable_is_named_after_its_option),
        SCRATCH_TEST(pool_lists),
        SCRATCH_TEST(a_pool_limit_is_a_size_or_a_share),
        SCRATCH_TEST(a_sample_period_goes_to_the_nearest_power_of_two),
        SCRATCH_TEST(a_bad_value_is_named_and_leaves_the_default),
        SCRATCH_TEST(good_values_apply_beside_more_bad_ones_than_the_message_holds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
