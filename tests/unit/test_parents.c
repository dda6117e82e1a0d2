#include "collector/cupti/parents.h"

#include "tests/sim/cupti/parts.h"
#include "tests/unit/support.h"

static void only_the_kernel_that_reaches_a_launcher_is_a_parent(void **state)
{
    size_t size;
    const char *cubin = cubin_with_parent(&size);

    (void)state;
    parents_find_in(NULL, size);
    parents_find_in(cubin + 1, size - 1);
    assert_false(parents_exist());
    parents_find_in(cubin, size);
    assert_true(parents_include("bump"));
    assert_false(parents_include("inspect"));
    assert_false(parents_include("ump"));
    assert_false(parents_include(NULL));
}

/* Each copy is a block of its own, so that AddressSanitizer sees a read past its end. */
static void damage_makes_it_cautious_and_no_more(void **state)
{
    size_t size;
    const char *cubin = cubin_with_parent(&size);

    (void)state;
    for (size_t at = 0; at < size; at++) {
        char *copy = memcpy(malloc(size), cubin, size),
             *cut = memcpy(malloc(at + 1), cubin, at + 1);

        for (int bit = 0; bit < 8; bit++) {
            copy[at] = (char)(cubin[at] ^ 1 << bit);
            parents_find_in(copy, size);
        }
        parents_find_in(cut, at + 1);
        free(copy);
        free(cut);
    }
    /* Some of those name no caller of the launcher. */
    assert_true(parents_include("inspect"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_kernel_that_reaches_a_launcher_is_a_parent),
        cmocka_unit_test(damage_makes_it_cautious_and_no_more),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
