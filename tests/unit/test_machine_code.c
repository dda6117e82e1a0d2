#include "common/arch/machine_code.h"

#include "tests/unit/support.h"

#include <elf.h>

enum { START = 0x401ff8, WIDTH = 4 };

static const uint32_t aarch64[] = {
    0xd0000381, /* adrp x1, 0x473000 */
    0xaa0003e2, /* mov x2, x0 */
    0x9128e023, /* add x3, x1, 0xa38 */
    0xf0ffffc4, /* adrp x4, 0x3fd000 */
    0x91004084, /* add x4, x4, 0x10 */
    0xb0000385, /* adrp x5, 0x473000 */
    0xf94004a5, /* ldr x5, [x5, 8] */
    0x910040a5, /* add x5, x5, 0x10 */
};

static uint64_t aarch64_at(size_t index, size_t count)
{
    return machine_code_constant_at(EM_AARCH64, (const char *)&aarch64[index], count * WIDTH,
                                    START + index * WIDTH);
}

static void aarch64_builds_an_address_from_two_instructions(void **state)
{
    (void)state;
    assert_int_equal(aarch64_at(0, 8), 0x473a38);
    assert_int_equal(aarch64_at(3, 5), 0x3fd010);
}

static void half_an_address_is_none(void **state)
{
    (void)state;
    assert_int_equal(aarch64_at(0, 2), 0);
    assert_int_equal(aarch64_at(1, 7), 0);
    assert_int_equal(aarch64_at(5, 3), 0);
}

static void code_is_read_as_its_own_processors(void **state)
{
    static const char lea[] = "\x48\x8d\x35\xf0\xff\xff\xff"; /* lea rsi, [rip - 16] */

    (void)state;
    assert_int_equal(machine_code_constant_at(EM_X86_64, lea, 7, START), START + 7 - 16);
    assert_int_equal(machine_code_constant_at(EM_AARCH64, lea, 7, START), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aarch64_builds_an_address_from_two_instructions),
        cmocka_unit_test(half_an_address_is_none),
        cmocka_unit_test(code_is_read_as_its_own_processors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
