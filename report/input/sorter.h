/*
 * Holds events and gives them back by time, and in file order when times are equal.
 *
 * A trace is a few strands that are each nearly in order: one stream's kernels, or one kind of host
 * call. An event that continues its strand is chained to it, and only the head of each chain is in
 * the heap, which so stays small however late the events are.
 *
 * Events may wait until they have left the cache. They lie in blocks in the order in which they
 * came, so that a chain runs forward through memory and can be fetched ahead.
 */
#pragma once

#include "common/trace/records.h"
#include "report/util/arena.h"
#include "report/util/figures.h"

enum { SORTER_STRANDS = 256, SORTER_BLOCK_NODES = 64, CACHE_LINE = 64 };

struct sorter_node {
    struct sorter_node *next;
    struct sorter_block *block;
    uint64_t order;
    struct record event;
};

struct sorter_block {
    struct sorter_block *next_spare;
    size_t added, taken;
    struct sorter_node nodes[SORTER_BLOCK_NODES];
};

struct sorter_chain {
    uint64_t time;
    struct sorter_node *head;
};

struct sorter {
    struct arena arena;
    struct sorter_block *filling, *spare;
    struct sorter_node *newest[SORTER_STRANDS];
    VEC(struct sorter_chain) heap;
};

static inline size_t sorter_strand_of(const struct record *event)
{
    uint64_t within = event->type == RECORD_KERNEL ? event->kernel.queue
                      : event->type == RECORD_COPY ? event->copy.queue
                      : event->type == RECORD_UVM  ? event->uvm.kind
                                                   : 0;

    return (event->type + within * RECORD_TYPES) % SORTER_STRANDS;
}

static inline bool sorter_precedes(const struct sorter_chain *a, const struct sorter_chain *b)
{
    return a->time != b->time ? a->time < b->time : a->head->order < b->head->order;
}

static inline void sorter_start_chain(struct sorter *sorter, struct sorter_node *node)
{
    struct sorter_chain chain = {node->event.time, node};
    size_t at = sorter->heap.count;

    VEC_PUSH(&sorter->arena, sorter->heap, chain);
    for (; at > 0 && sorter_precedes(&chain, &sorter->heap.at[(at - 1) / 2]); at = (at - 1) / 2)
        sorter->heap.at[at] = sorter->heap.at[(at - 1) / 2];
    sorter->heap.at[at] = chain;
}

/* Of the node a few places on. Past its block that is useless, but harmless. */
static inline void sorter_prefetch(const struct sorter_node *node)
{
    enum { AHEAD = 3 };

    for (size_t offset = 0; offset < sizeof *node; offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)node + AHEAD * sizeof *node + offset));
}

/* Where to write the next event, before it is added. */
static inline struct record *sorter_room(struct sorter *sorter)
{
    if (!sorter->filling) {
        struct sorter_block *block = sorter->filling =
            sorter->spare ? sorter->spare : ARENA_NEW(&sorter->arena, struct sorter_block);

        sorter->spare = block->next_spare;
        block->added = block->taken = 0;
    }
    return &sorter->filling->nodes[sorter->filling->added].event;
}

/* Adds the event in the room. `order` is its position in the file. */
static inline void sorter_add(struct sorter *sorter, uint64_t order)
{
    struct sorter_block *block = sorter->filling;
    struct sorter_node *node = &block->nodes[block->added];
    struct sorter_node **newest = &sorter->newest[sorter_strand_of(&node->event)];

    if (++block->added == SORTER_BLOCK_NODES)
        sorter->filling = NULL;
    sorter_prefetch(node);
    node->next = NULL;
    node->block = block;
    node->order = order;
    if (*newest && (*newest)->event.time <= node->event.time && (*newest)->order < order)
        (*newest)->next = node;
    else
        sorter_start_chain(sorter, node);
    *newest = node;
}

static inline void sorter_replace_first(struct sorter *sorter, struct sorter_chain chain)
{
    struct sorter_chain *heap = sorter->heap.at;
    size_t at = 0, count = sorter->heap.count;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && sorter_precedes(&heap[child + 1], &heap[child]);
        if (!sorter_precedes(&heap[child], &chain))
            break;
        heap[at] = heap[child];
    }
    heap[at] = chain;
}

/* The first event, if it is earlier than `limit`; or NULL. It lasts until the next room. */
static inline const struct record *sorter_take(struct sorter *sorter, uint64_t limit)
{
    if (!sorter->heap.count || sorter->heap.at[0].time >= limit)
        return NULL;

    struct sorter_node *node = sorter->heap.at[0].head, *next = node->next;

    if (next) {
        sorter_prefetch(next);
        sorter_replace_first(sorter, (struct sorter_chain){next->event.time, next});
    } else {
        struct sorter_node **newest = &sorter->newest[sorter_strand_of(&node->event)];

        if (*newest == node)
            *newest = NULL;
        sorter_replace_first(sorter, sorter->heap.at[--sorter->heap.count]);
    }
    if (++node->block->taken == SORTER_BLOCK_NODES) {
        node->block->next_spare = sorter->spare;
        sorter->spare = node->block;
    }
    return &node->event;
}

static inline void sorter_free(struct sorter *sorter)
{
    arena_free(&sorter->arena);
}
