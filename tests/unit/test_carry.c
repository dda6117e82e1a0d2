#include "report/util/carry.h"

#include "report/rules/rules.h"
#include "tests/unit/support.h"

struct basket {
    uint64_t weight, price;
    const char *label;
    const struct basket *inside;
};

struct shop {
    SIDE_TABLE(struct basket) baskets;
};

static void carry_shop(struct carry *carry, struct shop *shop, bool with_price)
{
    if (!carry_section(carry, "shop"))
        return;
    CARRY_TABLE(carry, shop->baskets, basket) {
        CARRY_ANCHOR(carry, basket, basket);
        CARRY(carry, &basket->weight);
        if (with_price)
            CARRY(carry, &basket->price);
        (void)CARRY_TEXT_OR_NULL(carry, basket->label);
        (void)CARRY_LINK_OR_NULL(carry, basket, basket->inside);
    }
    carry_close(carry);
}

static struct carry save(struct arena *arena, bool with_price)
{
    struct carry carry = {.arena = arena};
    struct shop shop = {0};

    *SIDE_ENTRY(arena, shop.baskets, 2) = (struct basket){UINT64_MAX, 7, "fruit"};
    *SIDE_ENTRY(arena, shop.baskets, 9) = (struct basket){.inside = shop.baskets.at[2]};
    carry_shop(&carry, &shop, with_price);
    assert_null(carry.fault);
    return carry;
}

static const char *load(const struct carry *saved, size_t size, struct shop *shop, bool with_price)
{
    struct carry carry = {true, .arena = saved->arena, .bytes = saved->bytes, .size = size};

    *shop = (struct shop){0};
    carry_shop(&carry, shop, with_price);
    carry_end(&carry);
    return carry.fault;
}

static void a_value_that_an_older_release_lacked_reads_as_zero(void **unused)
{
    struct arena arena = {0};
    struct carry saved = save(&arena, false);
    struct shop shop;

    (void)unused;
    assert_null(load(&saved, saved.size, &shop, true));
    assert_int_equal(shop.baskets.count, 10);
    assert_null(shop.baskets.at[3]);
    assert_true(shop.baskets.at[2]->weight == UINT64_MAX && shop.baskets.at[2]->price == 0);
    assert_string_equal(shop.baskets.at[2]->label, "fruit");
    assert_ptr_equal(shop.baskets.at[9]->inside, shop.baskets.at[2]);
    carry_end(&saved);
    arena_free(&arena);
}

static void an_unknown_value_or_a_cut_is_a_fault(void **unused)
{
    struct arena arena = {0};
    struct carry saved = save(&arena, true);
    struct shop shop;

    (void)unused;
    assert_null(load(&saved, saved.size, &shop, true));
    assert_non_null(load(&saved, saved.size, &shop, false));
    for (size_t size = 1; size < saved.size; size++)
        assert_non_null(load(&saved, size, &shop, true));
    carry_end(&saved);
    arena_free(&arena);
}

/* Of the analyses, only that of samples in kernels sees this type, and a few see all time pass. */
static void an_analysis_that_a_digest_lacks_is_named_and_blinds_the_rules(void **unused)
{
    static struct replay replay = {.types_seen = ON(RECORD_SAMPLES)};
    static struct model model;
    struct carry empty = {true, .arena = &replay.arena};
    bool has_stalls = false, has_copies = false;

    (void)unused;
    replay.header.progress.finished = 1;
    model_init(&model, &replay, 0);
    assert_null(rules_why_blind("out-of-memory", &model));
    model_carry(&model, &empty, true);
    VEC_EACH(name, model.uncarried) {
        has_stalls |= strcmp(*name, "stalls") == 0;
        has_copies |= strcmp(*name, "copies") == 0;
    }
    assert_true(has_stalls && !has_copies);
    assert_non_null(rules_why_blind("out-of-memory", &model));
    carry_end(&empty);
    arena_free(&replay.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_that_an_older_release_lacked_reads_as_zero),
        cmocka_unit_test(an_unknown_value_or_a_cut_is_a_fault),
        cmocka_unit_test(an_analysis_that_a_digest_lacks_is_named_and_blinds_the_rules),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
