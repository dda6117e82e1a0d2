/* The allocations that are live, and the sites that made them. */
#pragma once

#include "report/replay/lines.h"
#include "report/util/hashing.h"
#include "report/util/side_table.h"

/* The allocations of one kind, and under one name, made at one line; in a helper, for one caller.
 */
struct site {
    const struct line *line;
    enum memory_kind memory;
    const char *name, *label;
    size_t index;
    const struct stack *stack; /* the first */
    size_t callers;            /* how many of the user's frames above the line set it apart */
    struct site *next_at_line;
};

struct allocation {
    uint64_t address, bytes, extent, time, context;
    uint64_t duration; /* of the driver's call that made it, or 0 */
    const struct site *site;
    const struct stack *stack;
    enum api api;
    uint32_t device;
    bool is_counted; /* made inside the cut */
    bool is_reused, is_kept;
    uint64_t released_at; /* if its free blocked */
    size_t index;         /* passes to a later allocation once this one has ended */
    struct allocation *next_spare;
    UT_hash_handle hh;
};

struct allocations {
    struct arena *arena;
    struct map sites_by_key;
    SIDE_TABLE(const struct site *) by_stack; /* its latest with no name */
    VEC(const struct site *) sites;
    uint64_t live_bytes[MEMORY_KINDS];
    struct allocation *live, *spare;
    size_t indexes;
    VEC(struct allocation) freeing; /* their frees have begun, and they still count as live bytes */
};

/* `name` may be NULL. */
const struct site *allocations_site(struct allocations *allocations, const struct stack *stack,
                                    enum memory_kind kind, const char *name);
struct allocation *allocations_find(const struct allocations *allocations, uint64_t address);

/* No live allocation may have the record's address. */
struct allocation *allocations_add(struct allocations *allocations, const struct stack *stack,
                                   const struct record_alloc *alloc, bool is_counted);

/* The allocation stays readable until the next one is added. */
void allocations_remove(struct allocations *allocations, struct allocation *allocation);

/* The same, but its bytes stay live until allocations_release. False if that cannot be. */
bool allocations_begin_free(struct allocations *allocations, struct allocation *allocation,
                            uint64_t released_at);

/* Ends the first free that is over by `time`, as is any whose block `next` takes. It may be NULL.
 */
bool allocations_release(struct allocations *allocations, uint64_t time,
                         const struct record_alloc *next, struct allocation *released);

/* Forgets the live ones, and frees their index. */
void allocations_clear(struct allocations *allocations);

/* Device and managed together: what is on a GPU, or may be. */
static inline uint64_t allocations_on_gpu(const struct allocations *allocations)
{
    return allocations->live_bytes[MEMORY_DEVICE] + allocations->live_bytes[MEMORY_MANAGED];
}

/* The second anchors every site. */
void allocations_carry_one(struct carry *carry, struct allocation *allocation);
void allocations_carry(struct carry *carry, struct allocations *allocations);
