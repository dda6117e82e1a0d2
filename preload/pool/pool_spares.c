#include "preload/pool/pool_spares.h"

#include "common/util/clock.h"

enum { NEWEST_LOOKED_AT = 32 };

/* Spare blocks cost memory, so they are for loops: one long wait does not count for much. */
#define SPARES_AFTER_NS (8 * NS_PER_MS)
#define LONGEST_COUNTED_WAIT_NS NS_PER_MS
#define BATCH_BYTES (UINT64_C(64) << 20)

static size_t batch_size(const struct pool_bin *bin)
{
    uint64_t fitting = BATCH_BYTES / bin->key.capacity;

    return fitting > POOL_BATCH ? POOL_BATCH : fitting ? fitting : 1;
}

void spares_note_wait(struct pool_bin *bin, uint64_t ns)
{
    bin->history.waited_ns += ns < LONGEST_COUNTED_WAIT_NS ? ns : LONGEST_COUNTED_WAIT_NS;
}

bool spares_are_allowed(const struct pool_bin *bin)
{
    return bin->history.waited_ns >= SPARES_AFTER_NS && bin->key.memory == MEMORY_DEVICE;
}

/* With a batch of blocks in turn, all but one allocation find theirs filled already. */
bool spares_want_another(const struct pool_index *index, const struct pool_bin *bin,
                         uint64_t idle_limit)
{
    size_t count = 0, wanted = batch_size(bin);

    if (!spares_are_allowed(bin) || index->idle[MEMORY_DEVICE] + bin->key.capacity > idle_limit / 2)
        return false;
    for (const struct pool_node *node = bin->unfilled; node && count < wanted; node = node->next)
        count++;
    return count < wanted;
}

struct pool_bin *spares_find_unfilled(const struct pool_index *index, uint64_t context)
{
    const struct pool_node *oldest = index->by_age[MEMORY_DEVICE];
    const struct pool_node *node = oldest ? oldest->older : NULL;

    for (int i = 0; node && i < NEWEST_LOOKED_AT; i++) {
        if (node->bin->unfilled && spares_are_allowed(node->bin) &&
            node->bin->key.context == context)
            return node->bin;
        node = node == oldest ? NULL : node->older;
    }
    return NULL;
}

void spares_gather(struct pool_bin *bin, struct pool_batch *batch)
{
    for (size_t most = batch_size(bin); bin->unfilled && batch->count < most; batch->count++) {
        const struct pool_block *block = &bin->unfilled->block;

        batch->blocks[batch->count].address = block->address;
        batch->blocks[batch->count].bytes = block->bytes;
        batch->blocks[batch->count].extent = block->extent;
        pool_index_set_ticket(bin->unfilled, POOL_BEING_FILLED);
    }
}
