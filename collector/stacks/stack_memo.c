#include "collector/stacks/stack_memo.h"

#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/unwind.h"

#include <pthread.h>
#include <stdlib.h>

enum { STACKS = 16, DEPTH = 48, COUNTERS = 128 };

/* Finding the places takes as long as a hundred backtraces, so it must stay rare. */
enum { FIRST_LESSON = 128, LESSON_PERIOD = 4096 };

struct stack_memo {
    const void *frame[STACKS];
    struct known {
        uint32_t id;
        size_t depth;
        uint64_t generation;
        struct return_slot slots[DEPTH];
    } known[STACKS];
    uint32_t unwound[COUNTERS];
    size_t next;
};

static pthread_key_t thread_key;
static bool has_key;

/*
 * Innermost first: each match shows that the next place still holds a return address. A frame that
 * grows at run time breaks that chain, but a false match would need every outer word left stale.
 */
__attribute__((no_sanitize("address"))) static bool matches(const struct known *known)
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

static void end_thread(void *memo)
{
    this_thread.memo = NULL;
    free(memo);
}

static void create_key(void)
{
    has_key = pthread_key_create(&thread_key, end_thread) == 0;
}

static struct stack_memo *own_memo(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!this_thread.memo && (this_thread.memo = calloc(1, sizeof *this_thread.memo))) {
        pthread_once(&once, create_key);
        if (has_key)
            pthread_setspecific(thread_key, this_thread.memo);
    }
    return this_thread.memo;
}

void stack_memo_note(const void *frame, uint32_t id)
{
    struct stack_memo *memo = own_memo();

    if (!memo || ++memo->unwound[id % COUNTERS] % LESSON_PERIOD != FIRST_LESSON)
        return;

    size_t index = memo->next % STACKS;
    struct known *known = &memo->known[index];

    known->id = id;
    known->generation = modules_generation();
    known->depth = unwind_find_slots(frame, known->slots, DEPTH);
    memo->frame[index] = known->depth ? frame : NULL;
    memo->next += known->depth > 0;
}
