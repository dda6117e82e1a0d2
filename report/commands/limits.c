#include "report/commands/limits.h"

#include "common/settings/units.h"
#include "report/commands/commands.h"

#include <stdlib.h>

static enum metric parse_metric(const char *text, size_t length)
{
    const char *names[METRICS + 1] = {0};
    char name[64];

    for (int i = 0; i < METRICS; i++)
        names[i] = metric_table[i].name;
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    for (char *c = name; (c = strchr(c, '-'));)
        *c = '_';
    return (enum metric)command_parse_word("--fail-if", name, names);
}

static bool parse_real(const char *text, double *value)
{
    char *end;

    *value = strtod(text, &end);
    return end != text && !*end && *value >= 0 && *value < 1e12;
}

static bool parse_amount(struct limit *limit, const char *text)
{
    enum unit unit = metric_table[limit->metric].unit;

    limit->is_share = units_parse_percent(text, &limit->share);
    /* With no sign, 70% of a metric that is a share is 0.7. */
    if (limit->is_share && (limit->sign || unit != AS_SHARE))
        return true;
    if (unit_is_real(unit)) {
        double value = limit->share;
        bool is_good =
            (limit->is_share || parse_real(text, &value)) && (unit != AS_SHARE || value <= 1);

        limit->is_share = false;
        limit->amount = is_good ? (uint64_t)(value * METRIC_SCALE + 0.5) : 0;
        return is_good;
    }
    if (unit == AS_TIME)
        return units_parse_nanoseconds(text, &limit->amount);
    return (unit == AS_BYTES ? units_parse_size : units_parse_count)(text, &limit->amount);
}

struct limit limit_parse(const char *text)
{
    size_t length = strcspn(text, "<>");
    const char *rest = text + length;

    if (!*rest)
        usage_error("--fail-if %s: expected a limit such as 'peak_bytes>+5%%', in quotes so that "
                    "the shell keeps the >",
                    text);

    struct limit limit = {text, parse_metric(text, length), *rest == '>', rest[1] == '='};

    rest += 1 + limit.is_inclusive;
    rest += strspn(rest, " ");
    limit.sign = *rest == '+' ? 1 : *rest == '-' ? -1 : 0;
    if (!parse_amount(&limit, rest + (limit.sign != 0)))
        usage_error("--fail-if %s: expected an amount such as %s", text,
                    metric_table[limit.metric].unit == AS_SHARE ? "-5%, -0.1 or 0.7"
                                                                : "+5%, +64M, +20ms or 1000");
    if (limit.is_share && !limit.sign)
        usage_error("--fail-if %s: say +%s for a rise or -%s for a fall", text, rest, rest);
    return limit;
}

bool limit_is_passed(const struct limit *limit, uint64_t before, uint64_t after)
{
    enum { MILLION = 1000000 };
    __extension__ typedef __int128 wide;
    /* In millionths, so that exactly 5% more is not past +5%. */
    wide step =
        limit->is_share
            ? (wide)before * (wide)(limit->share < 1e9 ? limit->share * MILLION + 0.5 : 1e15)
            : (wide)limit->amount * MILLION;
    wide bound = limit->sign ? (wide)before * MILLION + limit->sign * step : step,
         value = (wide)after * MILLION;

    return value == bound ? limit->is_inclusive : (value > bound) == limit->is_upper;
}
