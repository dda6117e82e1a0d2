#include "preload/deep/uses.h"

#include "collector/recording/recorder.h"
#include "common/util/address_tree.h"
#include "common/util/heat.h"
#include "common/util/lock.h"
#include "preload/driver/functions.h"

#include <stdlib.h>
#include <string.h>

static struct lock lock;
static struct address_tree blocks;

/* Once a block may be missing from the tree, every use is recorded as a use of any block. */
static atomic_bool is_incomplete;

static bool take_lock(void)
{
    if (!is_incomplete && lock_take(&lock))
        return true;
    is_incomplete = true;
    return false;
}

void deep_track(uint64_t address, uint64_t bytes)
{
    if (!bytes || (address & ADDRESS_IS_HANDLE))
        return;

    struct address_range *range = malloc(sizeof *range);

    if (!range || !take_lock()) {
        is_incomplete = true;
        free(range);
        return;
    }
    *range = (struct address_range){.start = address, .size = bytes};

    struct address_range *stale = address_tree_cut(&blocks, address, bytes);

    address_tree_insert(&blocks, range);
    lock_release(&lock);
    address_tree_free_removed(stale);
}

void deep_untrack(uint64_t address)
{
    if (!take_lock())
        return;

    struct address_range *removed = address_tree_cut(&blocks, address, 1);

    lock_release(&lock);
    address_tree_free_removed(removed);
}

static void record_use(uint64_t address)
{
    recorder_write(
        &(struct record){RECORD_USE, .use = {.time = recorder_now(), .address = address}});
}

void deep_use(uint64_t address)
{
    if (!address || (address & ADDRESS_IS_HANDLE))
        return;
    if (!take_lock()) {
        deep_use_unknown();
        return;
    }

    const struct address_range *found = address_tree_find(&blocks, address, 1);
    uint64_t block = found ? found->start : 0;

    lock_release(&lock);
    if (block)
        record_use(block);
}

void deep_use_unknown(void)
{
    record_use(0);
}

/* Structures are scanned too: Thrust, Kokkos and PyTorch pass their pointers inside functors. */
static void scan(void *unused, size_t offset, const void *bytes, size_t size)
{
    (void)unused;
    (void)offset;
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t value;

        memcpy(&value, (const char *)bytes + at, sizeof value);
        deep_use(value);
    }
}

COLD void deep_use_arguments(void *function, void **parameters, void **extra)
{
    if (!functions_visit_arguments(function, parameters, extra, scan, NULL))
        deep_use_unknown();
}
