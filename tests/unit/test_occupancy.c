#include "report/analyses/occupancy.h"

#include "tests/unit/support.h"

/* The limits of compute capability 9.0. */
static const struct record_device hopper = {.major = 9,
                                            .multiprocessors = 132,
                                            .max_threads = 2048,
                                            .max_blocks = 32,
                                            .registers = 65536,
                                            .shared = 228 << 10,
                                            .reserved_shared = 1024};

static void the_scarcest_resource_sets_the_limit(void **state)
{
    static const struct {
        uint64_t threads, registers, shared, blocks, warps;
        const char *limit;
    } cases[] = {
        {256, 32, 0, 8, 64, "nothing"},
        {256, 33, 0, 6, 48, "registers"},
        {128, 255, 0, 2, 8, "registers"},
        {32, 16, 0, 32, 32, "block size"},
        {768, 16, 0, 2, 48, "block size"},
        {100, 16, 0, 16, 64, "nothing"},
        {128, 32, 48 << 10, 4, 16, "shared memory"},
        {128, 32, 57 << 10, 3, 12, "shared memory"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct record_shape shape = {.grid = {66, 2, 1},
                                     {cases[i].threads, 1, 1},
                                     .dynamic_shared = cases[i].shared,
                                     cases[i].registers};
        struct occupancy fit = occupancy_of(&shape, &hopper);

        assert_true(fit.is_known);
        assert_int_equal(fit.blocks, cases[i].blocks);
        assert_true(fit.fraction * 64 == (double)cases[i].warps);
        assert_true(fit.waves == 1 / (double)cases[i].blocks);
        assert_string_equal(fit.limit ? fit.limit : "nothing", cases[i].limit);
    }
}

static void an_unknown_device_or_shape_gives_no_figure(void **state)
{
    (void)state;
    assert_false(occupancy_of(&(struct record_shape){0}, &hopper).is_known);
    assert_false(
        occupancy_of(&(struct record_shape){.block = {32, 1, 1}}, &(struct record_device){0})
            .is_known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_scarcest_resource_sets_the_limit),
        cmocka_unit_test(an_unknown_device_or_shape_gives_no_figure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
