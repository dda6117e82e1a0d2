#include "collector/stacks/stack_memo.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/unwind.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SET_BITS = 4, SETS = 1 << SET_BITS, WAYS = 16, COUNTERS = 1024 };

/*
 * Finding the places takes as long as dozens of backtraces, so it must stay rare. Naming a script's
 * frames costs several backtraces each time, and repays it sooner.
 */
enum { LEARN_AFTER = 32, RELEARN_PERIOD = 4096, SCRIPT_WEIGHT = 8 };

enum { OFFSET_BITS = 16 };

struct known_stack {
    const void *frame;
    uint64_t generation;
    uint32_t id, depth;
    uint64_t returns[]; /* an address, and below it how many words above the frame it lies */
};

struct stack_memo {
    struct memo_entry {
        uint64_t key;
        struct known_stack *known;
    } sets[SETS][WAYS];
    uint16_t unwound[COUNTERS];
    uint8_t next[SETS];
};

/*
 * Innermost first: each match shows that the next place still holds a return address. A frame that
 * grows at run time breaks that chain, but a false match would need every outer word left stale.
 */
__attribute__((no_sanitize("address"))) static bool matches(const struct known_stack *known,
                                                            const uintptr_t *frame)
{
    if (known->frame != frame)
        return false;
    for (size_t i = 0; i < known->depth; i++)
        if (frame[(uint16_t)known->returns[i]] != known->returns[i] >> OFFSET_BITS)
            return false;
    return known->generation == modules_generation();
}

static struct known_stack *recognize(const void *frame, uint64_t key)
{
    const struct memo_entry *set =
        this_thread.memo ? this_thread.memo->sets[hash_to_bits(key, SET_BITS)] : NULL;

    for (size_t i = 0; set && i < WAYS && set[i].known; i++)
        if (set[i].key == key && matches(set[i].known, frame))
            return set[i].known;
    return NULL;
}

uint32_t stack_memo_find(const void *frame, uint64_t key)
{
    const struct known_stack *known = recognize(frame, key);

    return known ? known->id : 0;
}

static void free_own_memo(void)
{
    struct stack_memo *memo = this_thread.memo;

    this_thread.memo = NULL;
    for (size_t set = 0; set < SETS; set++)
        for (size_t way = 0; way < WAYS; way++)
            free(memo->sets[set][way].known);
    free(memo);
}

static struct stack_memo *own_memo(void)
{
    if (!this_thread.memo && (this_thread.memo = calloc(1, sizeof *this_thread.memo)))
        thread_at_end(free_own_memo);
    return this_thread.memo;
}

static bool pack(struct known_stack *known, const struct return_slot *slots)
{
    for (size_t i = 0; i < known->depth; i++) {
        uint64_t offset = (uint64_t)(slots[i].place - (const uintptr_t *)known->frame);

        if (offset >> OFFSET_BITS || slots[i].address >> (64 - OFFSET_BITS))
            return false;
        known->returns[i] = slots[i].address << OFFSET_BITS | offset;
    }
    return true;
}

static struct known_stack *learn(const void *frame, uint32_t id)
{
    uint64_t generation = modules_generation();
    struct return_slot *slots = malloc(UNWIND_DEPTH * sizeof *slots);
    size_t depth = slots ? unwind_find_slots(frame, slots, UNWIND_DEPTH) : 0;
    struct known_stack *known =
        depth ? malloc(sizeof *known + depth * sizeof *known->returns) : NULL;

    if (known)
        *known = (struct known_stack){frame, generation, id, (uint32_t)depth};
    if (known && !pack(known, slots)) {
        free(known);
        known = NULL;
    }
    free(slots);
    return known;
}

static bool is_worth_learning(uint16_t *unwound, uint16_t weight)
{
    bool was_short = *unwound % RELEARN_PERIOD < LEARN_AFTER;

    *unwound += weight;
    return was_short && *unwound % RELEARN_PERIOD >= LEARN_AFTER;
}

void stack_memo_note(const void *frame, uint64_t key, uint32_t id, bool has_script)
{
    struct stack_memo *memo = own_memo();
    struct known_stack *known = recognize(frame, key);

    if (known) {
        known->id = id;
        return;
    }
    if (!memo ||
        !is_worth_learning(&memo->unwound[id % COUNTERS], has_script ? SCRIPT_WEIGHT : 1) ||
        !(known = learn(frame, id)))
        return;

    size_t set = hash_to_bits(key, SET_BITS);
    struct memo_entry *entry = &memo->sets[set][memo->next[set] % WAYS];
    struct known_stack *former = entry->known;

    /* The entry is out of use while it changes, in case a signal handler jumps out of here. */
    entry->known = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    entry->key = key;
    atomic_signal_fence(memory_order_seq_cst);
    entry->known = known;
    memo->next[set]++;
    free(former);
}
