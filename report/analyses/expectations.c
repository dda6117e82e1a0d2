#include "report/analyses/expectations.h"

#include "report/code/footprint.h"
#include "report/code/launches.h"

#include <math.h>

enum gauge expectations_product_unit(const struct expectations *from, const struct kernel *kernel)
{
    const struct kernel_products *products = SIDE_READ(from->products->by_kernel, kernel->index);
    uint64_t ns = kernel_times_of(from->code->times, kernel)->ns;

    if (!products->ns || products->ns < ns - ns / 10 || products->unit >= PEAK_UNITS)
        return GAUGES;
    return products->unit == PEAK_FLOAT    ? GAUGE_FP32
           : products->unit == PEAK_DOUBLE ? GAUGE_FP64
                                           : GAUGE_TENSOR;
}

static void expect_idle_units(const struct code_facts *facts, struct share_range shares[GAUGES])
{
    const uint32_t *count = facts->by_kind;

    if (!facts->instructions || count[SASS_UNKNOWN])
        return;
    if (!count[SASS_TENSOR])
        shares[GAUGE_TENSOR].high = 0;
    if (!count[SASS_FP64] && !count[SASS_WIDEN] && !count[SASS_NARROW])
        shares[GAUGE_FP64].high = 0;
    if (!count[SASS_FP32])
        shares[GAUGE_FP32].high = 0;
}

/* The time that the shape's launches would take at the memory's peak. False if it is not known. */
static bool add_memory_time(const struct catalog *catalog, const struct kernel *kernel,
                            const struct shape_time *shape, struct footprint *seconds)
{
    const struct record_device *device = catalog_device(catalog, shape->device);
    const struct gpu_function *function = gpu_function_launched(catalog, shape->record);
    const struct record *launches[LAUNCHES_WALKED];
    size_t count = launches_distinct(catalog, kernel->symbol, shape->record, launches);
    struct footprint all = {HUGE_VAL, 0};
    /* The largest L2 caches hold this much, which may still be there from the kernels before. */
    const double uncached = 128 << 20, speed = (double)device->bandwidth;

    if (!count || !function || !function->count ||
        speed * ratio(shape->ns, shape->launches) / NS_PER_S < uncached)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct arena scratch = {0};
        const struct survey *survey = survey_of(&scratch, function, launches[i]);
        struct footprint one;
        bool is_known = survey && footprint_find(survey, &one) && one.least >= uncached;

        arena_free(&scratch);
        if (!is_known)
            return false;
        all = (struct footprint){fmin(all.least, one.least), fmax(all.most, one.most)};
    }
    seconds->least += all.least * (double)shape->launches / speed;
    seconds->most += all.most * (double)shape->launches / speed;
    return true;
}

static void expect_memory(const struct catalog *catalog, const struct kernel *kernel,
                          const struct kernel_time *timed, struct share_range *share)
{
    struct footprint seconds = {0};
    double whole = (double)timed->ns / NS_PER_S;

    VEC_EACH(shape, timed->shapes)
        if ((*shape)->ns < timed->ns / 50 || !add_memory_time(catalog, kernel, *shape, &seconds))
            seconds.most += (double)(*shape)->ns / NS_PER_S;
    if (seconds.least && seconds.least <= whole) {
        share->low = seconds.least / whole;
        share->high = fmin(seconds.most / whole, 1);
    }
}

void expectations_narrow(const struct expectations *from, const struct catalog *catalog,
                         const struct kernel *kernel, struct share_range shares[GAUGES])
{
    /* A gauge counts cycles, of which a GPU under load has fewer, and the padding of tiles. */
    const double most_excess = 1.3;
    enum gauge unit = expectations_product_unit(from, kernel);

    expect_idle_units(kernel_code_of(from->code, kernel), shares);
    expect_memory(catalog, kernel, kernel_times_of(from->code->times, kernel),
                  &shares[GAUGE_MEMORY]);
    if (unit < GAUGES) {
        shares[unit].low = fmin(SIDE_READ(from->products->by_kernel, kernel->index)->unit_share, 1);
        shares[unit].high = fmin(most_excess * shares[unit].low, 1);
    }
}
