#include "report/runs/gpu_notes.h"

static void note_throttle(struct verdict *verdict, size_t ordinal, const struct device_use *device)
{
    static const char *const causes[THROTTLE_REASONS] = {
        [THROTTLE_POWER] = "to stay within its power limit",
        [THROTTLE_HEAT] = "because it was too hot",
        [THROTTLE_HARDWARE] = "by its own protection or the power supply's",
        [THROTTLE_SETTING] = "by a setting of its clocks",
    };
    /* Less than this part of the cycles lost is within the noise between two runs. */
    const double least_loss = 0.03;

    if (!device->throttled_ns)
        return;

    double megahertz = device->throttled_cycles / (double)device->throttled_ns * 1e3;
    double share = ratio(device->throttled_ns, device->clocked_ns);

    if (share * (1 - megahertz / (double)device->top_megahertz) >= least_loss)
        verdict_note(verdict, "GPU %zu was throttled for %s of its work, to %.0f MHz of %.0f, %s.",
                     ordinal, figure_share(share).text, megahertz, (double)device->top_megahertz,
                     causes[gpu_use_main_throttle(device)]);
}

void gpu_notes_write(struct verdict *verdict, const struct model *model)
{
    for (size_t i = 0; i < model->gpu_use.by_device.count; i++) {
        const struct device_use *device = SIDE_READ(model->gpu_use.by_device, i);

        note_throttle(verdict, i, device);
        if (device->shared_ns > device->busy_ns / 10)
            verdict_note(verdict,
                         "Another process was on GPU %zu for %s of this one's work there. The "
                         "GPU's activity and energy are not reported for that time.",
                         i, device->shared_ns > device->busy_ns ? "most" : "a part");
    }
}
