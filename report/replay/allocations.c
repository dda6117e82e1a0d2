#include "report/replay/allocations.h"

#include "report/symbols/containers.h"
#include "report/util/figures.h"

#include <utlist.h>

/* A helper may call helpers. Callers further out than this are the program's phases. */
enum { MOST_CALLERS = 2, MOST_SITES_AT_LINE = 256 };

/* The user's frame that is `number` above the stack's line, or NULL. A script needs no helpers. */
static const struct frame *caller_of(const struct stack *stack, size_t number)
{
    const struct frame *frame = frames_users(&stack->frames, number);

    return frame && !frame->is_script ? frame : NULL;
}

static bool is_same_place(const struct frame *a, const struct frame *b)
{
    if (!a || !b)
        return a == b;
    return a->file && b->file ? a->line == b->line && strcmp(a->file, b->file) == 0
                              : a->offset == b->offset;
}

/* A library's own names are long paths, whose last part tells most. */
static const char *short_name(const char *name)
{
    enum { LONG = 32 };
    const char *last = strrchr(name, ':');

    return strlen(name) > LONG && last && last[1] && strstr(name, "::") ? last + 1 : name;
}

/* `number` is that of the caller to name, or 0 for none. */
static void label_site(struct arena *arena, struct site *site, size_t number)
{
    const struct frame *caller = number ? caller_of(site->stack, number) : NULL;

    site->label =
        caller ? arena_format(arena, "%s, from %s", site->line->label, frame_label(arena, caller))
               : site->line->label;
    if (site->name)
        site->label = arena_format(arena, "\"%s\" %s", short_name(site->name), site->label);
}

/* Stacks that part inside a container are known by the lines that use it, if those differ. */
static size_t telling_caller(const struct stack *stack, const struct stack *other, size_t parts_at)
{
    size_t user = containers_depth(&stack->frames);
    const struct frame *others = caller_of(other, containers_depth(&other->frames));

    return user > parts_at && !is_same_place(caller_of(stack, user), others) ? user : parts_at;
}

/* A line is one site until a second caller turns up. All that it made until then was the first's.
 */
static struct site *site_for_caller(struct allocations *allocations, struct site **at_line,
                                    struct site wanted)
{
    size_t differs_at = 0, named = 0, count = 0;

    for (struct site *site = *at_line; site; site = site->next_at_line) {
        size_t number = 1;

        while (number <= site->callers &&
               is_same_place(caller_of(site->stack, number), caller_of(wanted.stack, number)))
            number++;
        if (number > site->callers)
            return site;
        if (number > differs_at) {
            differs_at = number;
            named = telling_caller(wanted.stack, site->stack, number);
        }
        if (site == *at_line && !site->next_at_line) {
            site->callers = larger(number, containers_depth(&site->stack->frames));
            label_site(allocations->arena, site, telling_caller(site->stack, wanted.stack, number));
        }
        if (++count == MOST_SITES_AT_LINE && !site->next_at_line) {
            wanted.callers = differs_at = named = 0;
            break;
        }
    }

    struct site *added = memcpy(ARENA_NEW(allocations->arena, struct site), &wanted, sizeof wanted);

    added->callers =
        differs_at ? larger(differs_at, containers_depth(&wanted.stack->frames)) : wanted.callers;
    added->index = allocations->sites.count;
    label_site(allocations->arena, added, named);
    LL_APPEND2(*at_line, added, next_at_line);
    VEC_PUSH(allocations->arena, allocations->sites, added);
    return added;
}

static void **line_slot(struct allocations *allocations, const struct line *line,
                        enum memory_kind kind, const char *name)
{
    const uint64_t key[] = {line->index, kind, name ? XXH3_64bits(name, strlen(name)) : 0};

    return map_slot(&allocations->sites_by_key, allocations->arena, key, sizeof key);
}

const struct site *allocations_site(struct allocations *allocations, const struct stack *stack,
                                    enum memory_kind kind, const char *name)
{
    struct arena *arena = allocations->arena;
    const struct site **unnamed = SIDE_ENTRY(arena, allocations->by_stack, stack->id);

    if (!name && *unnamed && (*unnamed)->memory == kind)
        return *unnamed;

    void **slot = line_slot(allocations, stack->line, kind, name);
    struct site *at_line = *slot;

    /* A name says enough, and so does a library that allocates for its own ends. */
    size_t inside = containers_depth(&stack->frames);
    bool is_plain =
        name || stack->line->location.library || (stack->line->location.through && !inside);
    const struct site *site =
        site_for_caller(allocations, &at_line,
                        (struct site){stack->line, kind, name, .stack = stack,
                                      .callers = is_plain ? 0 : larger(inside, MOST_CALLERS)});

    *slot = at_line;
    if (!name)
        *unnamed = site;
    return site;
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
        .duration = alloc->flags & BLOCK_HIT ? 0 : alloc->duration,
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

bool allocations_begin_free(struct allocations *allocations, struct allocation *allocation,
                            uint64_t released_at)
{
    /* More at once than any program has threads: only a damaged trace gets here. */
    enum { MOST_FREEING = 1024 };

    if (allocations->freeing.count >= MOST_FREEING)
        return false;
    allocation->released_at = released_at;
    VEC_PUSH(allocations->arena, allocations->freeing, *allocation);
    allocations_remove(allocations, allocation);
    allocations->live_bytes[allocation->site->memory] += allocation->bytes;
    return true;
}

bool allocations_release(struct allocations *allocations, uint64_t time,
                         const struct record_alloc *next, struct allocation *released)
{
    struct allocation *first = NULL;

    VEC_EACH(each, allocations->freeing) {
        if (next && next->address < each->address + each->extent &&
            each->address < next->address + next->bytes)
            each->released_at = smaller(each->released_at, time);
        if (each->released_at <= time && (!first || each->released_at < first->released_at))
            first = each;
    }
    if (!first)
        return false;
    *released = *first;
    *first = allocations->freeing.at[--allocations->freeing.count];
    allocations->live_bytes[released->site->memory] -= released->bytes;
    return true;
}

void allocations_clear(struct allocations *allocations)
{
    HASH_CLEAR(hh, allocations->live);
}

void allocations_carry_one(struct carry *carry, struct allocation *allocation)
{
    CARRY(carry, allocation, .address = &allocation->address, .bytes = &allocation->bytes,
          .extent = &allocation->extent, .time = &allocation->time, .context = &allocation->context,
          .duration = &allocation->duration, .site = &allocation->site,
          .stack = &allocation->stack);
    CARRY_BELOW(carry, allocation.api, allocation->api, API_COUNT);
    CARRY_BELOW(carry, allocation.device, allocation->device, TRACE_MAX_DEVICES);
    CARRY(carry, allocation, .is_counted = &allocation->is_counted,
          .is_reused = &allocation->is_reused, .is_kept = &allocation->is_kept);
    CARRY_BELOW(carry, allocation.index, allocation->index, CARRY_MAX_INDEX);
}

static void carry_site(struct carry *carry, struct allocations *allocations, size_t index)
{
    struct site *site = carry->is_loading ? ARENA_NEW(allocations->arena, struct site)
                                          : (struct site *)allocations->sites.at[index];
    const char *label = site->line && site->label != site->line->label ? site->label : NULL;

    carry_anchor(carry, site);
    CARRY_BELOW(carry, site.memory, site->memory, MEMORY_KINDS);
    CARRY(carry, site, .name = &site->name);
    CARRY_BELOW(carry, site.callers, site->callers, CONTAINERS_DEEPEST + 1);
    if (!CARRY(carry, site, .label = &label, .stack = &site->stack) || !carry->is_loading)
        return;
    site->line = site->stack->line;
    site->index = index;
    site->label = label ? label : site->line->label;

    void **slot = line_slot(allocations, site->line, site->memory, site->name);
    struct site *at_line = *slot;

    LL_APPEND2(at_line, site, next_at_line);
    *slot = at_line;
    VEC_PUSH(allocations->arena, allocations->sites, site);
}

void allocations_carry(struct carry *carry, struct allocations *allocations)
{
    struct allocation *next = allocations->live;

    CARRY_EACH(carry, process.sites, allocations->sites, index)
        carry_site(carry, allocations, index);
    CARRY_BELOW(carry, process.indexes, allocations->indexes, CARRY_MAX_INDEX);
    CARRY_LIST(carry, process.live, index, HASH_COUNT(allocations->live), CARRY_MAX_INDEX, NULL) {
        struct allocation *live = next ? next : ARENA_NEW(allocations->arena, struct allocation);

        allocations_carry_one(carry, live);
        next = live->hh.next;
        if (carry->is_loading && !carry->fault)
            make_live(allocations, live);
    }
    CARRY_VEC(carry, process.freeing, allocations->freeing, freeing) {
        allocations_carry_one(carry, freeing);
        CARRY_BELOW(carry, allocation.released_at, freeing->released_at, 2 * TRACE_MAX_AMOUNT);
        if (carry->is_loading && !carry->fault)
            allocations->live_bytes[freeing->site->memory] += freeing->bytes;
    }
}
