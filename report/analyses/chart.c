#include "report/analyses/chart.h"

#include "common/trace/format.h"
#include "common/util/clock.h"
#include "report/util/figures.h"

void chart_init(struct chart *chart, struct arena *arena, size_t buckets)
{
    *chart = (struct chart){.width_ns = NS_PER_US,
                            .capacity = buckets,
                            .high = arena_alloc(arena, buckets * sizeof *chart->high)};
}

/* Time outgrows the buckets, so neighbours merge and each becomes twice as wide. */
static void widen(struct chart *chart)
{
    for (size_t i = 0; i < chart->count; i += 2)
        chart->high[i / 2] = larger(chart->high[i], i + 1 < chart->count ? chart->high[i + 1] : 0);
    chart->count = (chart->count + 1) / 2;
    chart->width_ns *= 2;
}

void chart_set(struct chart *chart, uint64_t time, uint64_t level)
{
    if (time >= chart->count * chart->width_ns) {
        while (time / chart->width_ns >= chart->capacity)
            widen(chart);
        while (chart->count <= time / chart->width_ns)
            chart->high[chart->count++] = chart->level;
    }
    chart->level = level;
    chart->high[chart->count - 1] = larger(chart->high[chart->count - 1], level);
}

uint64_t chart_high(const struct chart *chart, uint64_t end, size_t index, size_t parts)
{
    uint64_t high = 0, stop = scaled(end, index + 1, parts);

    for (uint64_t i = chart->count ? scaled(end, index, parts) / chart->width_ns : 0;
         i < chart->count && i * chart->width_ns <= stop; i++)
        high = larger(high, chart->high[i]);
    return high;
}

void chart_carry(struct carry *carry, struct chart *chart)
{
    uint64_t width_ns = chart->width_ns, level = chart->level;

    CARRY(carry, chart, .width_ns = &width_ns, .level = &level);
    if (!carry_check(carry, width_ns - 1 < TRACE_MAX_AMOUNT) || !width_ns)
        return;
    chart->width_ns = width_ns;
    CARRY_LIST(carry, chart.high, index, chart->count, TRACE_MAX_AMOUNT / width_ns + 1, NULL) {
        uint64_t high = carry->is_loading ? 0 : chart->high[index];

        CARRY(carry, sum, .value = &high);
        if (carry->is_loading) {
            chart->level = 0;
            chart_set(chart, index * width_ns, high);
        }
    }
    chart->level = level;
}
