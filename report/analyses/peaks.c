#include "report/analyses/peaks.h"

#include <fnmatch.h>

/* Operations for each multiprocessor and clock cycle. The first row that matches counts. */
static const struct architecture {
    unsigned major, minor;
    const char *name; /* a pattern */
    unsigned per_cycle[PEAK_UNITS];
} architectures[] = {
    {5, 0, "*", {256, 8}},
    {5, 2, "*", {256, 8}},
    {6, 0, "*", {128, 64}},
    {6, 1, "*", {256, 8}},
    {7, 0, "*", {128, 64, 0, 0, 1024, 1024}},
    {7, 5, "*GeForce RTX*", {128, 4, 0, 0, 512, 1024, 0, 0, 2048}},
    {7, 5, "*GeForce*", {128, 4}},
    {7, 5, "* T[0-9][0-9][0-9]*", {128, 4}},
    {7, 5, "*", {128, 4, 0, 0, 1024, 1024, 0, 0, 2048}},
    {8, 0, "*", {128, 64, 128, 1024, 2048, 2048, 2048, 0, 4096}},
    {8, 6, "*GeForce*", {256, 4, 0, 256, 512, 1024, 512, 0, 2048}},
    {8, 6, "*A10G*", {256, 4, 0, 256, 512, 512, 512, 0, 1024}},
    {8, 6, "*", {256, 4, 0, 512, 1024, 1024, 1024, 0, 2048}},
    {8, 9, "*GeForce*", {256, 4, 0, 256, 512, 1024, 512, 1024, 2048}},
    {8, 9, "* L[24]0", {256, 4, 0, 256, 512, 512, 512, 1024, 1024}},
    {8, 9, "*", {256, 4, 0, 512, 1024, 1024, 1024, 2048, 2048}},
    {9, 0, "* H20", {256, 4, 0, 512, 1024, 1024, 1024, 2048, 2048}},
    {9, 0, "* H20[- ]*", {256, 4, 0, 512, 1024, 1024, 1024, 2048, 2048}},
    {9, 0, "* H800*", {256, 4, 0, 2048, 4096, 4096, 4096, 8192, 8192}},
    {9, 0, "*", {256, 128, 256, 2048, 4096, 4096, 4096, 8192, 8192}},
    {10, 0, "*", {256, 128, 128, 4096, 8192, 8192, 8192, 16384, 16384}},
    {10, 3, "*", {256, 4, 0, 4096, 8192, 8192, 8192, 16384, 512}},
    {12, 0, "*GeForce*", {256, 4, 0, 256, 512, 1024, 512, 1024, 2048}},
    {12, 0, "*", {256, 4, 0, 512, 1024, 1024, 1024, 2048, 2048}},
};

static const struct architecture *architecture_of(const struct record_device *device,
                                                  const char *name)
{
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++)
        if (architectures[i].major == device->major && architectures[i].minor == device->minor &&
            fnmatch(architectures[i].name, name, 0) == 0)
            return &architectures[i];
    return NULL;
}

struct peaks peaks_of(const struct record_device *device, const char *name)
{
    const struct architecture *architecture = architecture_of(device, name ? name : "");
    double cycles = 1e3 * (double)device->clock_khz * (double)device->multiprocessors;
    struct peaks peaks = {0};

    if (!architecture)
        return peaks;
    for (size_t unit = 0; unit < PEAK_UNITS; unit++)
        peaks.operations[unit] = cycles * architecture->per_cycle[unit];
    peaks.memory_bytes = (double)device->bandwidth;
    return peaks;
}
