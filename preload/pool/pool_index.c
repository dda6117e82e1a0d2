#include "preload/pool/pool_index.h"

#include "common/util/invariant.h"

#include <string.h>
#include <utlist.h>

#define MIXER UINT64_C(0x9e3779b97f4a7c15)

_Static_assert(sizeof(struct pool_key) == 4 * sizeof(uint64_t), "keys are compared as bytes");

static int compare_bins(const struct pool_bin *a, const struct pool_bin *b)
{
    return memcmp(&a->key, &b->key, sizeof a->key);
}

RB_GENERATE_INTERNAL(pool_bin_tree, pool_bin, links, compare_bins, __attribute__((unused)) static)

/* Field by field, because the caller has just stored them one by one and memcmp would stall. */
static bool are_equal(const struct pool_key *a, const struct pool_key *b)
{
    return a->capacity == b->capacity && a->context == b->context && a->variant == b->variant &&
           a->memory == b->memory && a->flags == b->flags;
}

static size_t shortcut_of(uint64_t word)
{
    return (word ^ word >> 21) * MIXER / (UINT64_MAX / POOL_SHORTCUTS + 1);
}

static struct pool_bin **recent_bin(struct pool_index *index, const struct pool_key *key)
{
    uint64_t rest = key->context << 40 ^ key->variant << 8 ^ key->flags << 2 ^ key->memory;

    return &index->recent_bins[shortcut_of(key->capacity ^ rest * MIXER)];
}

struct pool_node *pool_index_holding(struct pool_index *index, uint64_t address)
{
    return address_tree_find(&index->by_address, address, 1);
}

struct pool_node *pool_index_at(struct pool_index *index, uint64_t address)
{
    struct pool_node **recent = &index->recent_nodes[shortcut_of(address)], *node = *recent;

    if (node && node->block.address == address)
        return node;
    node = pool_index_holding(index, address);
    if (!node || node->block.address != address)
        return NULL;
    *recent = node;
    return node;
}

struct pool_bin *pool_index_bin(struct pool_index *index, const struct pool_key *key)
{
    struct pool_bin **recent = recent_bin(index, key);

    if (*recent && are_equal(&(*recent)->key, key))
        return *recent;

    struct pool_bin wanted = {.key = *key}, *bin = RB_FIND(pool_bin_tree, &index->by_key, &wanted);

    if (bin)
        *recent = bin;
    return bin;
}

static void count_idle(struct pool_index *index, const struct pool_block *block, uint64_t change)
{
    index->idle[block->key.memory] += change;
    if (block->key.memory != MEMORY_PINNED)
        index->idle_on[(unsigned)block->device % TRACE_MAX_DEVICES] += change;
}

static struct pool_node **list_of(const struct pool_node *idle)
{
    return idle->block.ticket == POOL_UNFILLED ? &idle->bin->unfilled : &idle->bin->idle;
}

void pool_index_set_ticket(struct pool_node *idle, uint64_t ticket)
{
    struct pool_node **from = list_of(idle), **to;

    idle->block.ticket = ticket;
    to = list_of(idle);
    if (from != to) {
        DL_DELETE(*from, idle);
        DL_PREPEND(*to, idle);
    }
}

void pool_index_make_idle(struct pool_index *index, struct pool_node *node, uint64_t now)
{
    struct pool_node **list = list_of(node);

    INVARIANT(node->state == NODE_CLAIMED);
    node->state = NODE_IDLE;
    node->idle_since = now;
    index->endings++;
    DL_PREPEND(*list, node);
    DL_APPEND2(index->by_age[node->block.key.memory], node, older, newer);
    count_idle(index, &node->block, node->block.extent);
}

static inline void leave_idle_lists(struct pool_index *index, struct pool_node *node)
{
    struct pool_node **list = list_of(node);

    INVARIANT(node->state == NODE_IDLE &&
              index->idle[node->block.key.memory] >= node->block.extent);
    DL_DELETE(*list, node);
    DL_DELETE2(index->by_age[node->block.key.memory], node, older, newer);
    count_idle(index, &node->block, -node->block.extent);
}

void pool_index_make_live(struct pool_index *index, struct pool_node *node)
{
    leave_idle_lists(index, node);
    node->state = NODE_LIVE;
}

static void discard_bin(struct pool_bin *bin, struct pool_removed *removed)
{
    bin->next_removed = removed->bins;
    removed->bins = bin;
}

/* The node keeps its state, so the caller can still tell whether it was idle. */
void pool_index_remove(struct pool_index *index, struct pool_node *node,
                       struct pool_removed *removed)
{
    struct pool_bin *bin = node->bin;

    if (node->state == NODE_IDLE)
        leave_idle_lists(index, node);
    address_tree_remove(&index->by_address, &node->range);
    index->endings++;
    index->recent_nodes[shortcut_of(node->block.address)] = NULL;
    node->range.next_removed = removed->nodes;
    removed->nodes = &node->range;
    if (--bin->nodes)
        return;
    INVARIANT(!bin->idle && !bin->unfilled);
    RB_REMOVE(pool_bin_tree, &index->by_key, bin);
    *recent_bin(index, &bin->key) = NULL;
    discard_bin(bin, removed);
}

void pool_index_add(struct pool_index *index, struct pool_node *node, struct pool_bin *spare,
                    struct pool_removed *removed)
{
    struct pool_node *stale;

    node->range = (struct address_range){.start = node->block.address, .size = node->block.extent};
    /* The backend has reused this range, so the old block was freed by a call that has no hook. */
    while ((stale = address_tree_find(&index->by_address, node->range.start, node->range.size)))
        pool_index_remove(index, stale, removed);
    address_tree_insert(&index->by_address, &node->range);
    spare->key = node->block.key;
    node->bin = RB_INSERT(pool_bin_tree, &index->by_key, spare);
    if (node->bin)
        discard_bin(spare, removed);
    else
        node->bin = spare;
    node->bin->nodes++;
}

void pool_index_free_removed(const struct pool_removed *removed)
{
    address_tree_free_removed(removed->nodes);
    for (struct pool_bin *bin = removed->bins, *next; bin; bin = next) {
        next = bin->next_removed;
        free(bin);
    }
}

/* Each sum is added up by address and taken down again by another way to the same blocks. */
void pool_index_check(struct pool_index *index)
{
    uint64_t nodes = 0, idle_nodes = 0, idle[MEMORY_KINDS] = {0}, on_devices = 0;
    struct pool_node *node = address_tree_first_from(&index->by_address, 0);
    struct pool_bin *bin;

    for (; node; node = address_tree_next(&node->range)) {
        INVARIANT(node->range.start == node->block.address &&
                  node->range.size == node->block.extent);
        INVARIANT(node->block.bytes <= node->block.extent);
        INVARIANT(pool_index_bin(index, &node->block.key) == node->bin);
        INVARIANT(pool_index_holding(index, node->range.start + node->range.size - 1) == node);
        nodes++;
        idle_nodes += node->state == NODE_IDLE;
        idle[node->block.key.memory] += node->state == NODE_IDLE ? node->block.extent : 0;
    }
    for (bin = RB_MIN(pool_bin_tree, &index->by_key); bin;
         bin = RB_NEXT(pool_bin_tree, NULL, bin)) {
        nodes -= bin->nodes;
        DL_FOREACH(bin->idle, node) {
            INVARIANT(node->state == NODE_IDLE && list_of(node) == &bin->idle);
            idle_nodes--;
        }
        DL_FOREACH(bin->unfilled, node) {
            INVARIANT(node->state == NODE_IDLE && list_of(node) == &bin->unfilled);
            idle_nodes--;
        }
    }
    INVARIANT(!nodes && !idle_nodes);
    for (size_t device = 0; device < TRACE_MAX_DEVICES; device++)
        on_devices += index->idle_on[device];
    INVARIANT(on_devices == idle[MEMORY_DEVICE] + idle[MEMORY_MANAGED]);
    for (size_t kind = 0; kind < MEMORY_KINDS; kind++) {
        INVARIANT(idle[kind] == index->idle[kind]);
        for (node = index->by_age[kind]; node; node = node->newer)
            idle[kind] -= node->block.extent;
        INVARIANT(!idle[kind]);
    }
}
