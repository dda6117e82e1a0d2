#include "collector/recording/trail.h"

#include "tests/unit/team.h"

#include <string.h>

/* Returns whether the key was known. A note that is not this key's own counts as wrong. */
static bool visit(uint64_t key, uint64_t thread, uintptr_t *wrong)
{
    static const unsigned char zeros[TRAIL_NOTE_SIZE];
    uint64_t *note = trail_follow(key);

    if (note) {
        *wrong += note[0] != key || note[TRAIL_NOTE_SIZE / sizeof *note - 1] != thread;
        return true;
    }
    if ((note = trail_add(key))) {
        *wrong += memcmp(note, zeros, sizeof zeros) != 0;
        note[0] = key;
        note[TRAIL_NOTE_SIZE / sizeof *note - 1] = thread;
    }
    return false;
}

/* The keys are as regular as frame addresses, and come in an order that no link can foretell. */
static void *wander(void *index)
{
    enum { KEYS = 1000, VISITS = 100000 };
    uint64_t seed = 1 + (uintptr_t)index;
    uintptr_t wrong = 0, missed = 0;

    for (int i = 0; i < VISITS; i++)
        missed += !visit((1 + random_below(&seed, KEYS)) << 16, (uintptr_t)index, &wrong);
    return (void *)(wrong + (missed < KEYS || missed > 2 * KEYS));
}

static void each_thread_finds_its_own_notes_in_any_order(void **state)
{
    (void)state;
    team_run(wander, TEAM);
}

static void *outgrow(void *unused)
{
    enum { LOOP = 50, ROUNDS = 20000 };
    uintptr_t wrong = 0, missed = 0;

    (void)unused;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        for (uint64_t key = 1; key <= LOOP; key++)
            missed += !visit(key, 0, &wrong);
        for (uint64_t i = 1; i <= 2; i++)
            if (visit(LOOP + i + 2 * round, 0, &wrong))
                wrong++;
    }
    return (void *)(wrong + (missed > ROUNDS / 20));
}

static void a_full_trail_learns_its_loop_again(void **state)
{
    (void)state;
    team_run(outgrow, 1);
}

static void *visit_a_few(void *unused)
{
    uintptr_t wrong = 0, known = 0;

    (void)unused;
    for (int i = 0; i < 100; i++)
        known += visit(1, 0, &wrong);
    return (void *)known;
}

static void a_short_thread_gets_no_trail(void **state)
{
    (void)state;
    team_run(visit_a_few, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_finds_its_own_notes_in_any_order),
        cmocka_unit_test(a_full_trail_learns_its_loop_again),
        cmocka_unit_test(a_short_thread_gets_no_trail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
