#include "report/util/carry.h"

#include "report/rules/rules.h"
#include "tests/unit/support.h"

/* Its names are not those of the records that it is saved as. */
struct tour {
    SIDE_TABLE(struct stop) stops;
};

struct stop {
    const struct stop *before;
    const char *title;
};

static void carry_tour(struct carry *carry, struct tour *tour)
{
    if (!carry_section(carry, "totals"))
        return;
    CARRY_TABLE(carry, totals.scopes, tour->stops, stop) {
        CARRY(carry, scope, .name = &stop->title);
        CARRY(carry, scope, .parent = &stop->before);
        carry_anchor(carry, stop);
    }
    carry_close(carry);
}

static struct carry save(struct arena *arena, const struct stop *stranger)
{
    struct carry carry = {.arena = arena};
    struct tour tour = {0};
    struct stop *first = SIDE_ENTRY(arena, tour.stops, 2);

    *first = (struct stop){stranger, "first"};
    *SIDE_ENTRY(arena, tour.stops, 9) = (struct stop){first, "last"};
    carry_tour(&carry, &tour);
    return carry;
}

static const char *load(const struct carry *saved, size_t size, struct tour *tour)
{
    struct carry carry = {.arena = saved->arena};

    *tour = (struct tour){0};
    carry_load(&carry, saved->bytes, size);
    carry_tour(&carry, tour);
    carry_end(&carry);
    return carry.fault;
}

static void a_list_keeps_its_gaps_and_links_and_a_cut_is_a_fault(void **unused)
{
    struct arena arena = {0};
    struct carry saved = save(&arena, NULL);
    struct tour tour;

    (void)unused;
    assert_null(saved.fault);
    assert_null(load(&saved, saved.size, &tour));
    assert_int_equal(tour.stops.count, 10);
    assert_null(tour.stops.at[3]);
    assert_string_equal(tour.stops.at[2]->title, "first");
    assert_ptr_equal(tour.stops.at[9]->before, tour.stops.at[2]);
    for (size_t size = 1; size < saved.size; size++)
        assert_non_null(load(&saved, size, &tour));
    carry_end(&saved);
    arena_free(&arena);
}

static void a_link_to_what_is_not_saved_is_a_fault(void **unused)
{
    struct arena arena = {0};
    struct carry saved = save(&arena, &(struct stop){0});

    (void)unused;
    assert_non_null(saved.fault);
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
        cmocka_unit_test(a_list_keeps_its_gaps_and_links_and_a_cut_is_a_fault),
        cmocka_unit_test(a_link_to_what_is_not_saved_is_a_fault),
        cmocka_unit_test(an_analysis_that_a_digest_lacks_is_named_and_blinds_the_rules),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
