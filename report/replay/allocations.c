#include "report/replay/allocations.h"

#include <utlist.h>

static const struct site *site_at(struct allocations *allocations, const struct line *line,
                                  enum memory_kind kind, const char *name)
{
    struct arena *arena = allocations->arena;
    const uint64_t key[] = {line->index, kind, name ? XXH3_64bits(name, strlen(name)) : 0};
    void **slot = map_slot(&allocations->sites_by_key, arena, key, sizeof key);

    if (!*slot) {
        struct site *site = *slot = ARENA_NEW(arena, struct site);

        *site =
            (struct site){line, kind, name,
                          name ? arena_format(arena, "\"%s\" %s", name, line->label) : line->label,
                          allocations->sites.count};
        VEC_PUSH(arena, allocations->sites, site);
    }
    return *slot;
}

const struct site *allocations_site(struct allocations *allocations, const struct stack *stack,
                                    enum memory_kind kind, const char *name)
{
    const struct site **unnamed =
        &SIDE_ENTRY(allocations->arena, allocations->by_stack, stack->id)->unnamed[kind];

    if (name)
        return site_at(allocations, stack->line, kind, name);
    if (!*unnamed)
        *unnamed = site_at(allocations, stack->line, kind, NULL);
    return *unnamed;
}

static void make_live(struct allocations *allocations, struct allocation *allocation)
{
    HASH_ADD(hh, allocations->live, address, sizeof allocation->address, allocation);
    allocations->live_bytes[allocation->site->memory] += allocation->bytes;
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
    make_live(allocations, allocation);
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

void allocations_carry_one(struct carry *carry, struct allocation *allocation)
{
    CARRY(carry, &allocation->address, &allocation->bytes, &allocation->extent, &allocation->time,
          &allocation->context);
    CARRY_LINK(carry, site, allocation->site);
    CARRY_LINK(carry, stack, allocation->stack);
    CARRY_BELOW(carry, allocation->api, API_COUNT);
    CARRY_BELOW(carry, allocation->device, TRACE_MAX_DEVICES);
    CARRY_FLAG(carry, allocation->is_counted);
    CARRY_FLAG(carry, allocation->is_reused);
    CARRY_FLAG(carry, allocation->is_kept);
    CARRY_BELOW(carry, allocation->index, CARRY_MAX_INDEX);
}

static void carry_site(struct carry *carry, struct allocations *allocations, size_t index)
{
    struct site *site = &(struct site){0};

    if (!carry->is_loading)
        *site = *allocations->sites.at[index];
    CARRY_LINK(carry, line, site->line);
    CARRY_BELOW(carry, site->memory, MEMORY_KINDS);
    (void)CARRY_TEXT_OR_NULL(carry, site->name);
    if (!carry->fault)
        CARRY_ANCHOR(carry, site, site_at(allocations, site->line, site->memory, site->name));
}

void allocations_carry(struct carry *carry, struct allocations *allocations)
{
    struct allocation *next = allocations->live;

    CARRY_EACH(carry, allocations->sites, index)
        carry_site(carry, allocations, index);
    CARRY_BELOW(carry, allocations->indexes, CARRY_MAX_INDEX);
    CARRY_LIST(carry, "live", index, HASH_COUNT(allocations->live), CARRY_MAX_INDEX, NULL) {
        struct allocation *live = next ? next : ARENA_NEW(allocations->arena, struct allocation);

        allocations_carry_one(carry, live);
        next = live->hh.next;
        if (carry->is_loading && !carry->fault)
            make_live(allocations, live);
    }
}
