#include "report/util/figures.h"

#include <inttypes.h>
#include <stdio.h>

struct figure figure_count(uint64_t count)
{
    struct figure figure;
    char digits[24], *out = figure.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return figure;
}

static struct figure with_unit(double value, int decimals, const char *unit)
{
    struct figure figure;

    snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value, unit);
    return figure;
}

struct figure figure_bytes(uint64_t bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    double value = (double)bytes;
    int unit = 0;

    for (; value >= 1023.5; unit++)
        value /= 1024;
    return with_unit(value, unit > 0 && value < 9.95, units[unit]);
}

struct figure figure_part_of_bytes(uint64_t part, uint64_t whole)
{
    double value = (double)part, rest = (double)whole;

    while (rest >= 1023.5) {
        rest /= 1024;
        value /= 1024;
    }
    return with_unit(value, value < 0.995 ? 2 : value < 9.95, "");
}

struct figure figure_time(uint64_t ns)
{
    double value = (double)ns;

    if (ns < 1000)
        return with_unit(value, 0, ns ? " ns" : " s");
    if (ns < 999500)
        return with_unit(value / 1e3, ns < 9950, " us");
    if (ns < 99500000)
        return with_unit(value / 1e6, ns < 9950000, " ms");
    return with_unit(value / 1e9, value < 9.995e9 ? 2 : value < 99.95e9, " s");
}

struct figure figure_share(double fraction)
{
    if (fraction > 0 && fraction < 0.005)
        return (struct figure){"<1%"};
    return with_unit(fraction * 100, 0, "%");
}

struct figure figure_rate(double bytes_per_second)
{
    if (bytes_per_second < 1e9)
        return with_unit(bytes_per_second / 1e6, bytes_per_second < 1e7, " MB/s");
    return with_unit(bytes_per_second / 1e9, bytes_per_second < 1e11, " GB/s");
}
