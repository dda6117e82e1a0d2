#include "report/replay/cut.h"

#include "common/trace/numbered.h"
#include "common/util/clock.h"
#include "report/util/figures.h"

#include <string.h>

struct coverage coverage_of(const struct cut *cut, bool starts_paused)
{
    struct coverage coverage = {cut ? *cut : (struct cut){0}, .is_recording = !starts_paused};

    coverage.is_open = coverage.is_recording && !coverage.cut.range;
    coverage.is_limited = !coverage.is_open || coverage.cut.from || coverage.cut.to;
    if (!coverage.cut.to)
        coverage.cut.to = UINT64_MAX;
    return coverage;
}

static bool is_in_range(const struct coverage *coverage, uint64_t time)
{
    size_t low = 0, high = coverage->ranges.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (coverage->ranges.at[middle].start <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low && time <= coverage->ranges.at[low - 1].end;
}

bool coverage_counts(const struct coverage *coverage, uint64_t time)
{
    return coverage_counts_work(coverage, time, time);
}

bool coverage_counts_work(const struct coverage *coverage, uint64_t launched, uint64_t start)
{
    return start >= coverage->cut.from && start < coverage->cut.to &&
           (!coverage->cut.range || is_in_range(coverage, launched));
}

bool coverage_is_entered(const struct coverage *coverage, uint64_t launched, struct interval time)
{
    return time.start < coverage->cut.from && time.end > coverage->cut.from &&
           (!coverage->cut.range || is_in_range(coverage, launched));
}

uint64_t coverage_until(const struct coverage *coverage, uint64_t time)
{
    uint64_t lately =
        since(larger(coverage->last_change, coverage->cut.from), smaller(time, coverage->cut.to));

    return coverage->open_ns + (coverage->is_open ? lately : 0);
}

void coverage_settle(struct coverage *coverage, uint64_t time)
{
    coverage->open_ns = coverage_until(coverage, time);
    coverage->last_change = time;
    coverage->is_open = coverage->is_recording && (!coverage->cut.range || coverage->open_ranges);
}

static bool is_spelled(const char *name, const char *wanted)
{
    const char *colon = strchr(name, ':');

    return strcmp(name, wanted) == 0 || (colon && strcmp(colon + 1, wanted) == 0);
}

static bool is_named(const char *name, const char *wanted)
{
    char pattern[NUMBERED_PATTERN_SIZE];

    return is_spelled(name, wanted) ||
           (numbered_pattern(name, pattern) && is_spelled(pattern, wanted));
}

void coverage_on_range(struct coverage *coverage, const struct catalog *catalog,
                       const struct record_range *range)
{
    uint64_t name = catalog_get(catalog, RECORD_SCOPE, range->scope)->scope.name;

    if (!coverage->cut.range ||
        !is_named(catalog_string_or(catalog, name, ""), coverage->cut.range))
        return;
    if (!range->is_end && coverage->open_ranges++ == 0)
        VEC_PUSH(catalog->arena, coverage->ranges, (struct interval){range->time, UINT64_MAX});
    if (range->is_end && coverage->open_ranges && --coverage->open_ranges == 0)
        coverage->ranges.at[coverage->ranges.count - 1].end = range->time;
    coverage_settle(coverage, range->time);
}

void coverage_on_window(struct coverage *coverage, const struct record_window *window)
{
    coverage->is_recording = window->is_open;
    coverage->is_limited |= !window->is_open;
    coverage_settle(coverage, window->time);
}
