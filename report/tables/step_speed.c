#include "report/tables/step_speed.h"

#include "report/rules/needs.h"

struct step_speed {
    bool is_known;
    double rate, peak; /* operations a second; the peak is 0 if it is not known */
    double share;      /* of the steps' kernel time that is in products */
};

/* With several types, the peak is the speed of a step in which each product ran at its own. */
static struct step_speed speed_of(const struct model *model)
{
    const struct catalog *catalog = &model->replay->catalog;
    const struct steps *steps = &model->steps;
    bool is_known = replay_measured(model->replay, MEASURED_PRODUCTS) && steps->whole.ns &&
                    !(needs_unmet(model) & NEED_ALL_PRODUCTS);
    bool has_peak = true, is_tf32_barred = products_bar_tf32(catalog);
    double operations = 0, least_seconds = 0, ns = 0;
    uint64_t devices = 0;

    VEC_EACH(each, model->products.calls) {
        const struct product_calls *calls = *each;
        double share = steps_kernel_share(steps, calls->main_part->kernel->index);
        struct peaks peaks = peaks_of_gpu(catalog, calls->device);
        enum peak_unit unit = products_unit(calls->product, &peaks, is_tf32_barred);

        if (share <= 0)
            continue;
        is_known &= calls->product->shape != 0;
        has_peak &= unit != PEAK_UNITS && peaks.operations[unit] > 0;
        least_seconds += has_peak ? share * calls->operations / peaks.operations[unit] : 0;
        operations += share * calls->operations;
        ns += share * (double)calls->ns;
        devices |= UINT64_C(1) << calls->device % 64;
    }
    if (!is_known || operations <= 0)
        return (struct step_speed){0};

    double rate = steps->mean_operations *
                  ratio(steps->whole.laps, steps->whole.ns - model->step_account.pause_ns) *
                  (double)NS_PER_S;
    double peak = has_peak && least_seconds > 0
                      ? operations / least_seconds * __builtin_popcountll(devices)
                      : 0;

    return (struct step_speed){true, rate, rate <= peak ? peak : 0,
                               ratio((uint64_t)ns, steps->kernel_ns)};
}

void step_speed_put(struct table *table, const struct model *model)
{
    struct step_speed speed = speed_of(model);

    table_put(table, "operations", AS_REAL, real(speed.is_known, model->steps.mean_operations));
    table_put(table, "operations_per_second", AS_REAL, real(speed.is_known, speed.rate));
    table_put(table, "peak_operations_per_second", AS_REAL, real(speed.peak > 0, speed.peak));
}

static const char *teraflops(struct arena *arena, double rate)
{
    return arena_format(arena, rate < 1e13 ? "%.2g" : "%.0f", rate / 1e12);
}

const char *step_speed_words(struct arena *arena, const struct model *model)
{
    const double telling_share = 0.2, least_rate = 1e10;
    struct step_speed speed = speed_of(model);

    if (speed.share < telling_share || speed.rate < least_rate)
        return "";
    return arena_format(arena, ", %s TFLOP/s%s%s", teraflops(arena, speed.rate),
                        speed.peak > 0 ? " of " : "",
                        speed.peak > 0 ? teraflops(arena, speed.peak) : "");
}
