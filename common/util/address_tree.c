#include "common/util/address_tree.h"

#include "common/util/overlap.h"

#include <stdlib.h>

static int compare(const struct address_range *a, const struct address_range *b)
{
    return overlap_order(a->start, a->size, b->start, b->size);
}

RB_GENERATE_INTERNAL(address_tree, address_range, links, compare, __attribute__((unused)) static)

bool address_tree_insert(struct address_tree *tree, struct address_range *range)
{
    return !RB_INSERT(address_tree, tree, range);
}

void address_tree_remove(struct address_tree *tree, struct address_range *range)
{
    RB_REMOVE(address_tree, tree, range);
}

struct address_range *address_tree_cut(struct address_tree *tree, uint64_t start, uint64_t size)
{
    struct address_range *removed = NULL, *range;

    while ((range = address_tree_find(tree, start, size))) {
        address_tree_remove(tree, range);
        range->next_removed = removed;
        removed = range;
    }
    return removed;
}

void address_tree_free_removed(struct address_range *removed)
{
    for (struct address_range *next; removed; removed = next) {
        next = removed->next_removed;
        free(removed);
    }
}

void *address_tree_find(struct address_tree *tree, uint64_t start, uint64_t size)
{
    struct address_range wanted = {.start = start, .size = size};

    return RB_FIND(address_tree, tree, &wanted);
}

void *address_tree_first_from(struct address_tree *tree, uint64_t address)
{
    struct address_range wanted = {.start = address, .size = 1};

    return RB_NFIND(address_tree, tree, &wanted);
}

void *address_tree_next(struct address_range *range)
{
    return RB_NEXT(address_tree, NULL, range);
}

void *address_tree_last(struct address_tree *tree)
{
    return RB_MAX(address_tree, tree);
}
