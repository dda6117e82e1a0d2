#include "collector/stacks/stack_memo.h"

#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/unwind.h"

#include <stdlib.h>

enum { STACKS = 16, DEPTH = 48, COUNTERS = 128 };

/* Finding the places takes as long as a hundred backtraces, so it must stay rare. */
enum { LEARN_AFTER = 128, RELEARN_PERIOD = 4096 };

struct stack_memo {
    const void *frame[STACKS];
    struct known_stack {
        uint32_t id;
        size_t depth;
        uint64_t generation;
        struct return_slot slots[DEPTH];
    } known[STACKS];
    uint32_t unwound[COUNTERS];
    size_t next;
};

/*
 * Innermost first: each match shows that the next place still holds a return address. A frame that
 * grows at run time breaks that chain, but a false match would need every outer word left stale.
 */
__attribute__((no_sanitize("address"))) static bool matches(const struct known_stack *known)
{
    for (size_t i = 0; i < known->depth; i++)
        if (*known->slots[i].place != known->slots[i].address)
            return false;
    return known->generation == modules_generation();
}

uint32_t stack_memo_find(const void *frame)
{
    const struct stack_memo *memo = this_thread.memo;

    for (size_t i = 0; memo && i < STACKS; i++)
        if (memo->frame[i] == frame && matches(&memo->known[i]))
            return memo->known[i].id;
    return 0;
}

static void free_own_memo(void)
{
    struct stack_memo *memo = this_thread.memo;

    this_thread.memo = NULL;
    free(memo);
}

static struct stack_memo *own_memo(void)
{
    if (!this_thread.memo && (this_thread.memo = calloc(1, sizeof *this_thread.memo)))
        thread_at_end(free_own_memo);
    return this_thread.memo;
}

void stack_memo_note(const void *frame, uint32_t id)
{
    struct stack_memo *memo = own_memo();

    if (!memo || ++memo->unwound[id % COUNTERS] % RELEARN_PERIOD != LEARN_AFTER)
        return;

    size_t index = memo->next % STACKS;
    struct known_stack *known = &memo->known[index];

    /* The entry is out of use while it changes, in case a signal handler jumps out of here. */
    memo->frame[index] = NULL;
    known->id = id;
    known->generation = modules_generation();
    known->depth = unwind_find_slots(frame, known->slots, DEPTH);
    memo->frame[index] = known->depth ? frame : NULL;
    memo->next += known->depth > 0;
}
