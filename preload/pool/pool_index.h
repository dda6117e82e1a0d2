/*
 * The pool's blocks, by address, by key and by age. Nothing here locks, allocates or frees: the
 * caller brings the memory, holds the pool's lock, and frees what was removed after releasing it.
 */
#pragma once

#include "common/trace/format.h"
#include "common/util/address_tree.h"
#include "preload/pool/pool_block.h"

enum { POOL_SHORTCUTS = 1 << 12 };

enum pool_node_state { NODE_LIVE, NODE_CLAIMED, NODE_IDLE };

struct pool_node {
    struct address_range range;
    struct pool_block block;
    enum pool_node_state state;
    uint64_t idle_since;
    struct pool_bin *bin;
    struct pool_node *prev, *next;   /* idle in its bin, newest first */
    struct pool_node *older, *newer; /* idle in its kind of memory, oldest first */
};

/* The blocks of one key. */
struct pool_bin {
    struct pool_key key;
    struct pool_node *idle, *unfilled; /* an idle block is in one of them, by its ticket */
    uint64_t nodes;
    struct pool_history {
        uint64_t frees, waited_ns;
    } history;
    RB_ENTRY(pool_bin) links;
    struct pool_bin *next_removed;
};

/* Zero is empty. */
struct pool_index {
    struct address_tree by_address;
    RB_HEAD(pool_bin_tree, pool_bin) by_key;
    struct pool_node *by_age[MEMORY_KINDS];
    uint64_t idle[MEMORY_KINDS];
    uint64_t idle_on[TRACE_MAX_DEVICES];
    uint64_t endings; /* how often a block has become idle or been removed */
    /* The last find for each hash, so that a hit seldom walks a tree. */
    struct pool_node *recent_nodes[POOL_SHORTCUTS];
    struct pool_bin *recent_bins[POOL_SHORTCUTS];
};

/* What has left the index, to be freed outside the lock. */
struct pool_removed {
    struct address_range *nodes;
    struct pool_bin *bins;
};

/* The block that starts at `address`, and the block that holds it. */
struct pool_node *pool_index_at(struct pool_index *index, uint64_t address);
struct pool_node *pool_index_holding(struct pool_index *index, uint64_t address);
struct pool_bin *pool_index_bin(struct pool_index *index, const struct pool_key *key);

/*
 * Adds a node that has its block filled in, in place of any that overlap it. `spare` is zeroed, and
 * becomes the key's bin if there is none; otherwise it joins `removed`.
 */
void pool_index_add(struct pool_index *index, struct pool_node *node, struct pool_bin *spare,
                    struct pool_removed *removed);
void pool_index_remove(struct pool_index *index, struct pool_node *node,
                       struct pool_removed *removed);

void pool_index_make_idle(struct pool_index *index, struct pool_node *node, uint64_t now);
void pool_index_set_ticket(struct pool_node *idle, uint64_t ticket);
void pool_index_make_live(struct pool_index *index, struct pool_node *node);

void pool_index_free_removed(const struct pool_removed *removed);

/* Walks everything, and aborts if the parts disagree. For builds that check invariants. */
void pool_index_check(struct pool_index *index);
