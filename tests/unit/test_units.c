#include "common/settings/units.h"

#include "tests/unit/support.h"

#define REFUSED UINT64_MAX
#define MIB (UINT64_C(1) << 20)

struct example {
    const char *text;
    uint64_t value;
};

static void check(bool (*parse)(const char *, uint64_t *), const struct example *examples)
{
    for (; examples->text; examples++) {
        uint64_t value = REFUSED;

        if (parse(examples->text, &value) != (examples->value != REFUSED) ||
            value != examples->value)
            fail_msg("\"%s\" gave %llu", examples->text, (unsigned long long)value);
    }
}

static void sizes(void **state)
{
    static const struct example examples[] = {
        {"0", 0},
        {"512", 512},
        {"512 bytes", 512},
        {"512M", 512 * MIB},
        {"512MiB", 512 * MIB},
        {"512 mb", 512 * MIB},
        {"512Mi", 512 * MIB},
        {" 1.5G\r\n", 1536 * MIB},
        {".5g", 512 * MIB},
        {"2T", 2 * MIB * MIB},
        {"1,024 KB", MIB},
        {"1_048_576", MIB},
        {"", REFUSED},
        {"M", REFUSED},
        {".", REFUSED},
        {"-1", REFUSED},
        {"1,5G", REFUSED},
        {"0,500G", REFUSED},
        {"1.2.3", REFUSED},
        {"5 M B", REFUSED},
        {"1e9", REFUSED},
        {"0x10", REFUSED},
        {"25%", REFUSED},
        {"99999999999T", REFUSED},
        {NULL},
    };

    (void)state;
    check(units_parse_size, examples);
}

static void nanoseconds(void **state)
{
    static const struct example examples[] = {
        {"1000", 1000},     {"1000.0", 1000}, {"1,000.5 us", 1000500},
        {"2s", 2000000000}, {"1e3", REFUSED}, {NULL},
    };

    (void)state;
    check(units_parse_nanoseconds, examples);
}

static void times(void **state)
{
    static const struct example examples[] = {
        {"200ms", 200000000},
        {"2s", 2000000000},
        {"2", 2000000000},
        {"0.1 S", 100000000},
        {"1.5 min", 90000000000},
        {"1h", 3600000000000},
        {"7us", 7000},
        {"7\xc2\xb5s", 7000},
        {"15ns", 15},
        {"", REFUSED},
        {"ms", REFUSED},
        {"-2s", REFUSED},
        {"2 days", REFUSED},
        {"1:30", REFUSED},
        {"1m30s", REFUSED},
        {"2,5s", REFUSED},
        {NULL},
    };

    (void)state;
    check(units_parse_time, examples);
}

static void counts(void **state)
{
    static const struct example examples[] = {
        {"0", 0},
        {"007", 7},
        {" 12 ", 12},
        {"1,000,000", 1000000},
        {"1.0", REFUSED},
        {"1k", REFUSED},
        {"1,00", REFUSED},
        {"1 2", REFUSED},
        {"", REFUSED},
        {"18446744073709551616", REFUSED},
        {NULL},
    };

    (void)state;
    check(units_parse_count, examples);
}

static bool parse_switch(const char *text, uint64_t *value)
{
    bool on, ok = units_parse_switch(text, &on);

    *value = ok ? on : REFUSED;
    return ok;
}

static void switches(void **state)
{
    static const struct example examples[] = {
        {"1", 1},       {"ON", 1},         {"True", 1}, {" yes\r", 1}, {"0", 0},
        {"off", 0},     {"FALSE", 0},      {"No", 0},   {"", REFUSED}, {"2", REFUSED},
        {"o", REFUSED}, {"none", REFUSED}, {NULL},
    };

    (void)state;
    check(parse_switch, examples);
}

static bool parse_per_mille(const char *text, uint64_t *value)
{
    double fraction;
    bool ok = units_parse_percent(text, &fraction);

    *value = ok ? (uint64_t)(fraction * 1000) : REFUSED;
    return ok;
}

static void percentages(void **state)
{
    static const struct example examples[] = {
        {"25%", 250},   {"12.5 %", 125},  {"200%", 2000}, {"25", REFUSED},
        {"%", REFUSED}, {"5%%", REFUSED}, {NULL},
    };

    (void)state;
    check(parse_per_mille, examples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes),  cmocka_unit_test(times),    cmocka_unit_test(nanoseconds),
        cmocka_unit_test(counts), cmocka_unit_test(switches), cmocka_unit_test(percentages),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
