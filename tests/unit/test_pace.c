#include "collector/host/pace.h"
#include "common/util/clock.h"
#include "tests/unit/support.h"

/* A sampler on made-up clocks. */
struct sampling {
    struct pace pace;
    struct pace_look look;
    uint64_t cpu_ns, longest_ns;
};

static uint64_t look_once(struct sampling *sampling, uint64_t cost_ns)
{
    sampling->look.cost_ns = cost_ns;
    sampling->cpu_ns += cost_ns;

    uint64_t period = pace_after(&sampling->pace, &sampling->look);

    sampling->look.elapsed_ns = period;
    sampling->look.sampled_ns += period;
    if (period > sampling->longest_ns)
        sampling->longest_ns = period;
    return period;
}

static void look_until(struct sampling *sampling, uint64_t seconds, uint64_t cost_ns)
{
    while (sampling->look.sampled_ns < seconds * NS_PER_S)
        look_once(sampling, cost_ns);
}

static void cheap_looks_are_spaced_by_the_age_of_the_run(void **state)
{
    struct sampling usual = {0}, light = {.look.is_light = true};

    (void)state;
    look_until(&usual, 9, 10 * NS_PER_US);
    assert_int_equal(usual.longest_ns, 5 * NS_PER_MS);
    look_until(&usual, 100, 10 * NS_PER_US);
    look_until(&light, 100, 10 * NS_PER_US);
    assert_in_range(usual.longest_ns, 49 * NS_PER_MS, 50 * NS_PER_MS);
    assert_in_range(light.longest_ns, 199 * NS_PER_MS, 200 * NS_PER_MS);
    look_until(&usual, 5000, 10 * NS_PER_US);
    assert_int_equal(usual.longest_ns, NS_PER_S);
}

static void one_dear_look_leaves_no_long_stretch_unsampled(void **state)
{
    (void)state;
    for (int before = 0; before < 1000; before += 7) {
        struct sampling sampling = {0};

        for (int i = 0; i < before; i++)
            look_once(&sampling, 100 * NS_PER_US);
        look_once(&sampling, 40 * NS_PER_MS);
        look_until(&sampling, 30, 100 * NS_PER_US);
        assert_in_range(sampling.longest_ns, 20 * NS_PER_MS, 100 * NS_PER_MS);
    }
}

static void dear_looks_keep_to_the_budget_whether_steady_or_rare(void **state)
{
    enum { SECONDS = 200 };
    static const uint64_t spacings[] = {1, 2, 10, 50};

    (void)state;
    for (size_t i = 0; i < 2 * sizeof spacings / sizeof *spacings; i++) {
        struct sampling sampling = {.look.has_spare_core = i % 2};
        uint64_t spacing = spacings[i / 2], share = SECONDS * NS_PER_S / (i % 2 ? 100 : 200);

        for (uint64_t look = 0; sampling.look.sampled_ns < SECONDS * NS_PER_S; look++)
            look_once(&sampling, look % spacing ? 50 * NS_PER_US : spacing * NS_PER_MS);
        assert_in_range(sampling.cpu_ns, share * 9 / 10, share * 6 / 5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cheap_looks_are_spaced_by_the_age_of_the_run),
        cmocka_unit_test(one_dear_look_leaves_no_long_stretch_unsampled),
        cmocka_unit_test(dear_looks_keep_to_the_budget_whether_steady_or_rare),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
