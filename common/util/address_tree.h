/*
 * Address ranges that do not overlap, in a search tree. A range is the first member of the caller's
 * own structure, so the tree never allocates and can be changed under a lock. Zero is empty.
 */
#pragma once

#include <bsd/sys/tree.h>
#include <stdbool.h>
#include <stdint.h>

struct address_range {
    uint64_t start, size; /* the size is not 0 */
    RB_ENTRY(address_range) links;
    struct address_range *next_removed;
};

RB_HEAD(address_tree, address_range);

/* Returns false, and changes nothing, if `range` overlaps one that is there. */
bool address_tree_insert(struct address_tree *tree, struct address_range *range);
void address_tree_remove(struct address_tree *tree, struct address_range *range);

/* Removes every range that overlaps this one. Returns them as a list through `next_removed`. */
struct address_range *address_tree_cut(struct address_tree *tree, uint64_t start, uint64_t size);

/* Frees such a list, whose structures came from malloc. */
void address_tree_free_removed(struct address_range *removed);

/* These return NULL if there is none. */
void *address_tree_find(struct address_tree *tree, uint64_t start, uint64_t size);
void *address_tree_first_from(struct address_tree *tree, uint64_t address);
void *address_tree_next(struct address_range *range);
void *address_tree_last(struct address_tree *tree);
