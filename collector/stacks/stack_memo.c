#include "collector/stacks/stack_memo.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/unwind.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { FEWEST_BITS = 6, MOST_BITS = 13, COUNTERS = 1024 };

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

/* At most half full. */
struct memo_table {
    unsigned bits, used;
    struct memo_entry {
        uint64_t key;
        struct known_stack *known;
    } entries[];
};

struct stack_memo {
    struct memo_table *table;
    uint64_t generation; /* of the modules, when the counting began */
    uint16_t unwound[COUNTERS];
};

/* The key's entry, or else the free one that it would take. */
static struct memo_entry *entry_for(struct memo_table *table, uint64_t key)
{
    size_t i = hash_to_bits(key, table->bits);

    while (table->entries[i].known && table->entries[i].key != key)
        i = (i + 1) & (((size_t)1 << table->bits) - 1);
    return &table->entries[i];
}

/*
 * 0 if this is that stack, and otherwise a hash of where and how it first differs. Innermost first:
 * each match shows that the next place still holds a return address. A frame that grows at run time
 * breaks that chain, but a false match would need every outer word left stale.
 */
__attribute__((no_sanitize("address"))) static uint64_t difference(const struct known_stack *known,
                                                                   const uintptr_t *frame)
{
    if (known->frame != frame)
        return 1;
    for (size_t i = 0; i < known->depth; i++) {
        uint64_t address = frame[(uint16_t)known->returns[i]];

        if (address != known->returns[i] >> OFFSET_BITS)
            return address << OFFSET_BITS | (i + 2);
    }
    return 0;
}

/*
 * Stacks with one key form a tree, in which the first return address that differs leads to the next
 * candidate. A helper with hundreds of callers therefore costs two comparisons. Without a match,
 * `key` becomes the one under which this stack belongs.
 */
static struct known_stack *recognize(const void *frame, uint64_t *key)
{
    struct memo_table *table = this_thread.memo ? this_thread.memo->table : NULL;

    for (size_t turn = 0; table && turn < UNWIND_DEPTH; turn++) {
        struct known_stack *known = entry_for(table, *key)->known;

        if (!known || known->generation != modules_generation())
            break;

        uint64_t fork = difference(known, frame);

        if (!fork)
            return known;
        *key = hash_to_bits(*key, 63) + fork;
    }
    return NULL;
}

uint32_t stack_memo_find(const void *frame, uint64_t key)
{
    const struct known_stack *known = recognize(frame, &key);

    return known ? known->id : 0;
}

static void free_stacks(struct memo_table *table)
{
    for (size_t i = 0; table && i < (size_t)1 << table->bits; i++)
        free(table->entries[i].known);
}

static void free_own_memo(void)
{
    struct stack_memo *memo = this_thread.memo;

    this_thread.memo = NULL;
    free_stacks(memo->table);
    free(memo->table);
    free(memo);
}

/* The table doubles, and at its largest starts again. A signal handler may jump out of here. */
static bool make_room(struct stack_memo *memo)
{
    struct memo_table *former = memo->table;

    if (former && former->used < 1U << (former->bits - 1))
        return true;

    bool grows = former && former->bits < MOST_BITS;
    unsigned bits = grows ? former->bits + 1 : FEWEST_BITS;
    struct memo_table *table = calloc(1, sizeof *table + (sizeof *table->entries << bits));

    if (!table)
        return false;
    *table = (struct memo_table){bits, grows ? former->used : 0};
    for (size_t i = 0; grows && i < (size_t)1 << former->bits; i++)
        if (former->entries[i].known)
            *entry_for(table, former->entries[i].key) = former->entries[i];
    atomic_signal_fence(memory_order_seq_cst);
    memo->table = table;
    if (!grows)
        free_stacks(former);
    free(former);
    return true;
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
    uint64_t own_key = key;
    struct known_stack *known = recognize(frame, &own_key);

    if (known) {
        known->id = id;
        return;
    }
    if (memo && memo->generation != modules_generation())
        *memo = (struct stack_memo){memo->table, modules_generation()};
    if (!memo ||
        !is_worth_learning(&memo->unwound[id % COUNTERS], has_script ? SCRIPT_WEIGHT : 1) ||
        !make_room(memo) || !(known = learn(frame, id)))
        return;

    if (!memo->table->used)
        own_key = key;

    struct memo_entry *entry = entry_for(memo->table, own_key);
    struct known_stack *former = entry->known;

    /* The key comes first, in case a signal handler jumps out of here. */
    entry->key = own_key;
    memo->table->used += !former;
    atomic_signal_fence(memory_order_seq_cst);
    entry->known = known;
    free(former);
}
