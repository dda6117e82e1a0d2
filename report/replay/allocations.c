#include "report/replay/allocations.h"

#include <utlist.h>

const struct site *allocations_site(struct allocations *allocations, const struct stack *stack,
                                    enum memory_kind kind, const char *name)
{
    struct arena *arena = allocations->arena;
    const struct site **unnamed =
        &SIDE_ENTRY(arena, allocations->by_stack, stack->id)->unnamed[kind];

    if (!name && *unnamed)
        return *unnamed;

    const uint64_t key[] = {stack->line->index, kind, name ? XXH3_64bits(name, strlen(name)) : 0};
    void **slot = map_slot(&allocations->sites_by_key, arena, key, sizeof key);

    if (!*slot) {
        struct site *site = *slot = ARENA_NEW(arena, struct site);
        const char *label = stack->line->label;

        *site = (struct site){stack->line, kind, name,
                              name ? arena_format(arena, "\"%s\" %s", name, label) : label,
                              allocations->sites.count};
        VEC_PUSH(arena, allocations->sites, site);
    }
    if (!name)
        *unnamed = *slot;
    return *slot;
}

struct allocation *allocations_find(const struct allocations *allocations, uint64_t address)
{
    struct allocation *allocation;

    HASH_FIND(hh, allocations->live, &address, sizeof address, allocation);
    return allocation;
}

struct allocation *allocations_add(struct allocations *allocations, const struct stack *stack,
                                   const struct record_alloc *alloc, bool is_counted)
{
    struct allocation *allocation = allocations->spare;

    if (allocation) {
        allocations->spare = allocation->next_spare;
    } else {
        allocation = ARENA_NEW(allocations->arena, struct allocation);
        allocation->index = allocations->indexes++;
    }
    *allocation = (struct allocation){
        .address = alloc->address,
        .bytes = alloc->bytes,
        .extent = alloc->bytes + alloc->padding,
        .time = alloc->time,
        .context = alloc->context,
        .site = allocations_site(allocations, stack, (enum memory_kind)alloc->memory, NULL),
        .stack = stack,
        .api = (enum api)alloc->api,
        .device = (uint32_t)alloc->device,
        .is_counted = is_counted,
        .is_reused = (alloc->flags & BLOCK_POOLED) && (alloc->flags & BLOCK_HIT),
        .index = allocation->index,
    };
    HASH_ADD(hh, allocations->live, address, sizeof allocation->address, allocation);
    allocations->live_bytes[alloc->memory] += alloc->bytes;
    return allocation;
}

void allocations_remove(struct allocations *allocations, struct allocation *allocation)
{
    HASH_DELETE(hh, allocations->live, allocation);
    allocations->live_bytes[allocation->site->memory] -= allocation->bytes;
    LL_PREPEND2(allocations->spare, allocation, next_spare);
}

void allocations_clear(struct allocations *allocations)
{
    HASH_CLEAR(hh, allocations->live);
}
