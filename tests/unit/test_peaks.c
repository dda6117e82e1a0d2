#include "report/analyses/peaks.h"

#include "tests/unit/support.h"

static struct record_device device_of(unsigned capability, unsigned multiprocessors, unsigned mhz)
{
    return (struct record_device){.major = capability / 10,
                                  .minor = capability % 10,
                                  .multiprocessors = multiprocessors,
                                  .clock_khz = mhz * UINT64_C(1000)};
}

static void assert_near(const char *name, double figure, double published)
{
    if (figure < published * 0.97 || figure > published * 1.03)
        fail_msg("%s: %g is not %g", name, figure, published);
}

/* Data sheets' TFLOP/s, with the clock that each sheet assumes for tensor cores. */
static void peaks_are_those_that_nvidia_publishes(void **state)
{
    static const struct {
        const char *name;
        unsigned capability, multiprocessors, mhz;
        double floats, tf32, half, int8;
    } sheets[] = {
        {"Tesla P100-SXM2-16GB", 60, 56, 1480, 10.6, 0, 0, 0},
        {"Tesla V100-SXM2-32GB", 70, 80, 1530, 15.7, 0, 125, 0},
        {"Tesla T4", 75, 40, 1590, 8.1, 0, 65, 130},
        {"NVIDIA T1000", 75, 14, 1395, 2.5, 0, 0, 0},
        {"NVIDIA GeForce GTX 1660 Ti", 75, 24, 1770, 5.4, 0, 0, 0},
        {"NVIDIA A100-SXM4-40GB", 80, 108, 1410, 19.5, 156, 312, 624},
        {"NVIDIA A40", 86, 84, 1740, 37.4, 74.8, 149.7, 299.3},
        {"NVIDIA GeForce RTX 3090", 86, 82, 1695, 35.6, 35.6, 71, 284},
        {"NVIDIA GeForce RTX 4090", 89, 128, 2520, 82.6, 82.6, 165.2, 660.6},
        {"NVIDIA L40", 89, 142, 2490, 90.5, 90.5, 181, 362},
        {"NVIDIA L40S", 89, 142, 2520, 91.6, 183, 362, 733},
        {"NVIDIA H100 PCIe", 90, 114, 1620, 51.2, 378, 756, 1513},
        {"NVIDIA H200", 90, 132, 1830, 66.9, 494.7, 989.4, 1979},
        {"NVIDIA GeForce RTX 5090", 120, 170, 2407, 104.8, 104.8, 209.5, 838},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(sheets); i++) {
        const char *name = sheets[i].name;
        struct record_device device =
            device_of(sheets[i].capability, sheets[i].multiprocessors, sheets[i].mhz);
        struct peaks peaks = peaks_of(&device, name);

        assert_near(name, peaks.operations[PEAK_TENSOR_TF32] / 1e12, sheets[i].tf32);
        assert_near(name, peaks.operations[PEAK_TENSOR_HALF] / 1e12, sheets[i].half);
        assert_near(name, peaks.operations[PEAK_TENSOR_INT8] / 1e12, sheets[i].int8);
        /* Hopper's sheets assume a higher clock for the other units. */
        if (device.major != 9)
            assert_near(name, peaks.operations[PEAK_FLOAT] / 1e12, sheets[i].floats);
    }
}

static void floats_and_doubles_of_an_h100(void **state)
{
    struct record_device device = device_of(90, 132, 1980);
    struct peaks peaks = peaks_of(&device, NULL);

    (void)state;
    assert_near("float", peaks.operations[PEAK_FLOAT], 66.9e12);
    assert_near("double", peaks.operations[PEAK_DOUBLE], 33.5e12);
    assert_near("tensor double", peaks.operations[PEAK_TENSOR_DOUBLE], 66.9e12);
}

static void an_unknown_architecture_or_clock_gives_no_figure(void **state)
{
    const struct record_device devices[] = {device_of(990, 132, 1980), device_of(90, 132, 0)};

    (void)state;
    for (size_t i = 0; i < LENGTH(devices); i++) {
        struct peaks peaks = peaks_of(&devices[i], "GPU");

        assert_memory_equal(&peaks, &(struct peaks){0}, sizeof peaks);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(peaks_are_those_that_nvidia_publishes),
        cmocka_unit_test(floats_and_doubles_of_an_h100),
        cmocka_unit_test(an_unknown_architecture_or_clock_gives_no_figure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
