/* Each function serves both directions, on a copy whose pointers it then follows or sets. */
#include "report/job/parcel.h"

#include <stdlib.h>

struct parcel_way {
    struct keepsakes *kept; /* NULL while wrapping */
    struct arena *arena, scratch;
    struct parcel parcel;
    size_t place; /* the capacity while wrapping */
    bool has_failed;

    /* A frame or a stack travels once, and by its number after that. */
    struct map numbers;
    VEC(uint32_t) frames;
    VEC(const struct stack *) stacks;
};

/* NOLINTBEGIN(clang-analyzer-core.*): it supposes that the direction may change in any call. */

/* While unwrapping: the next bytes, or NULL if there are too few. */
static const uint8_t *take(struct parcel_way *way, size_t size)
{
    way->has_failed |= size > way->parcel.size - way->place;
    if (way->has_failed)
        return NULL;
    way->place += size;
    return way->parcel.bytes + way->place - size;
}

static void put(struct parcel_way *way, const void *bytes, size_t size)
{
    if (way->parcel.size + size > way->place) {
        way->place = 2 * (way->parcel.size + size);
        way->parcel.bytes = checked_realloc(way->parcel.bytes, way->place, 1);
    }
    memcpy(way->parcel.bytes + way->parcel.size, bytes, size);
    way->parcel.size += size;
}

static void pass_bytes(struct parcel_way *way, void *bytes, size_t size)
{
    const uint8_t *taken = way->kept ? take(way, size) : NULL;

    if (!way->kept)
        put(way, bytes, size);
    else if (taken)
        memcpy(bytes, taken, size);
    else
        memset(bytes, 0, size);
}

#define PASS(way, value) pass_bytes(way, &(value), sizeof(value))

static uint32_t pass_number(struct parcel_way *way, size_t number)
{
    uint32_t value = (uint32_t)number;

    PASS(way, value);
    return value;
}

/* A count of things that each take a byte at least. */
static uint32_t pass_count(struct parcel_way *way, size_t count)
{
    uint32_t passed = pass_number(way, count);

    way->has_failed |= way->kept && passed > way->parcel.size - way->place;
    return way->has_failed ? 0 : passed;
}

static void pass_text(struct parcel_way *way, const char **text)
{
    uint32_t size = pass_count(way, !way->kept && *text ? strlen(*text) + 1 : 0);

    if (way->kept)
        *text = size ? keepsakes_text(way->kept, (const char *)take(way, size), size - 1) : NULL;
    else if (size)
        put(way, *text, size);
}

/* 0 for NULL, and one more than `known` for an object that has not travelled yet. */
static uint32_t pass_reference(struct parcel_way *way, const void *object, size_t known)
{
    void **slot = object && !way->kept
                      ? map_slot(&way->numbers, &way->scratch, &object, sizeof object)
                      : NULL;

    if (slot && !*slot)
        *slot = (void *)(known + 1);

    uint32_t number = pass_number(way, slot ? (uintptr_t)*slot : 0);

    way->has_failed |= number > known + 1;
    return way->has_failed ? 0 : number;
}

/* Returns its index among the keepsakes' frames. */
static uint32_t pass_frame(struct parcel_way *way, const struct frame **frame)
{
    uint32_t number = pass_reference(way, *frame, way->frames.count);

    if (number > way->frames.count) {
        struct frame copy = way->kept ? (struct frame){0} : **frame;

        PASS(way, copy);
        pass_text(way, &copy.function);
        pass_text(way, &copy.file);
        pass_text(way, &copy.module);
        pass_text(way, &copy.owner_name);
        VEC_PUSH(&way->scratch, way->frames, way->kept ? keepsakes_frame(way->kept, &copy) : 0);
    }

    uint32_t index = number ? way->frames.at[number - 1] : 0;

    if (way->kept)
        *frame = number ? way->kept->table.list.at[index] : NULL;
    return index;
}

static void pass_line(struct parcel_way *way, const struct line **line)
{
    struct line copy = way->kept ? (struct line){0} : **line;

    PASS(way, copy.location);
    pass_frame(way, &copy.location.frame);
    pass_frame(way, &copy.location.inside);
    pass_text(way, &copy.location.through);
    pass_text(way, &copy.location.library);
    pass_text(way, &copy.label);
    if (way->kept)
        *line = keepsakes_line(way->kept, &copy);
}

static const struct stack *pass_new_stack(struct parcel_way *way, const struct stack *stack)
{
    const struct line *line = way->kept ? NULL : stack->line;
    uint32_t depth = pass_count(way, way->kept ? 0 : stack->frames.count);
    uint32_t *indexes = arena_alloc(&way->scratch, (depth + 1) * sizeof *indexes);

    for (uint32_t i = 0; i < depth; i++)
        indexes[i] = pass_frame(
            way, &(const struct frame *){way->kept ? NULL : frames_at(&stack->frames, i)});
    pass_line(way, &line);
    return way->kept ? keepsakes_stack(way->kept, line, indexes, depth) : stack;
}

static void pass_stack(struct parcel_way *way, const struct stack **stack)
{
    uint32_t number = pass_reference(way, *stack, way->stacks.count);

    if (number > way->stacks.count) {
        const struct stack *passed = pass_new_stack(way, *stack);

        VEC_PUSH(&way->scratch, way->stacks, passed);
    }
    *stack = number ? way->stacks.at[number - 1] : NULL;
}

/* Runs its body for a copy of each element. While unwrapping, the copy is the new element. */
#define PASS_EACH(way, item, vec)                                                                  \
    for (uint32_t item##_index = 0, item##_count = pass_count(way, (vec).count);                   \
         item##_index < item##_count; item##_index++)                                              \
        for (__typeof__(*(vec).at) item##_copy,                                                    \
             *(item) = pass_element(way, &item##_copy, sizeof item##_copy,                         \
                                    (way)->kept ? NULL : &(vec).at[item##_index]);                 \
             (item);                                                                               \
             (item) = NULL, (way)->kept ? VEC_PUSH((way)->arena, vec, item##_copy) : (void)0)

static void *pass_element(struct parcel_way *way, void *copy, size_t size, const void *original)
{
    if (original)
        memcpy(copy, original, size);
    pass_bytes(way, copy, size);
    return copy;
}

/* A copy of what the pointer leads to, which then leads to that copy. */
static void *pass_object(struct parcel_way *way, struct arena *arena, const void *object,
                         size_t size)
{
    return pass_element(way, arena_alloc(way->kept ? arena : &way->scratch, size), size,
                        way->kept ? NULL : object);
}

static void pass_place(struct parcel_way *way, struct rank_place *place)
{
    pass_text(way, &place->label);
    pass_text(way, &place->kernel);
    pass_stack(way, &place->stack);
}

static void pass_call(struct parcel_way *way, struct entered_call *call)
{
    pass_text(way, &call->operation);
    pass_stack(way, &call->stack);
}

static void pass_rank(struct parcel_way *way, struct rank *rank)
{
    const char **texts[] = {&rank->name, &rank->host,   &rank->program,
                            &rank->gpus, &rank->ending, &rank->throttle};

    PASS(way, *rank);
    rank->profile = NULL;
    rank->source = NULL;
    rank->gpu = NULL;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        pass_text(way, texts[i]);
    for (size_t i = 0; i < RANK_PLACES; i++)
        pass_place(way, &rank->longest[i]);
    pass_call(way, &rank->unfinished);
    pass_stack(way, &rank->last_seen_at);
}

/* Only what a job's views show of it travels. */
static const struct finding *pass_finding(struct parcel_way *way, const struct finding *given)
{
    static const struct kernel some_kernel;
    const struct finding *all = pass_object(way, &way->scratch, given, sizeof *given);
    struct finding *own = ARENA_NEW(way->kept ? way->kept->arena : &way->scratch, struct finding);

    way->has_failed |= (unsigned)all->id >= RULE_COUNT;
    *own = *all;
    own->rule = way->has_failed ? "" : rule_rows[own->id].name;
    own->site = NULL;
    own->rank = NULL;
    own->kernel = all->kernel ? &some_kernel : NULL;
    own->kind = own->caveat = own->pattern = own->other_title = NULL;
    memset(&own->other_kernels, 0, sizeof own->other_kernels);
    pass_text(way, &own->title);
    pass_text(way, &own->evidence);
    pass_text(way, &own->advice);
    pass_stack(way, &own->stack);
    if (own->line)
        pass_line(way, &own->line);
    return own;
}

static const struct exchange_row *pass_row(struct parcel_way *way, const struct exchange_row *given)
{
    struct exchange_row *row = pass_object(way, way->arena, given, sizeof *given);

    row->kernel = NULL;
    if (way->kept)
        memset(&row->samples, 0, sizeof row->samples);
    pass_text(way, &row->operation);
    pass_stack(way, &row->stack);
    PASS_EACH(way, sample, row->samples)
        continue;
    return row;
}

static void pass_work(struct parcel_way *way, struct rank_summary *summary)
{
    PASS_EACH(way, kernel, summary->kernels) {
        pass_text(way, &kernel->symbol);
        pass_text(way, &kernel->name);
        pass_text(way, &kernel->short_name);
        pass_stack(way, &kernel->stack);
    }
    PASS_EACH(way, site, summary->sites) {
        way->has_failed |= (unsigned)site->memory >= MEMORY_KINDS;
        pass_text(way, &site->label);
        pass_text(way, &site->file);
        pass_stack(way, &site->stack);
    }
    PASS_EACH(way, gpu, summary->gpus) {
        pass_text(way, &gpu->uuid);
        gpu->moments = pass_object(way, way->arena, gpu->moments, sizeof *gpu->moments);
    }
    PASS_EACH(way, place, summary->places)
        pass_place(way, place);
}

static void pass_summary(struct parcel_way *way, struct rank_summary *summary)
{
    pass_rank(way, &summary->rank);
    pass_work(way, summary);
    PASS_EACH(way, exchange, summary->exchanges)
        exchange->row = pass_row(way, exchange->row);
    PASS_EACH(way, communicator, summary->communicators)
        continue;
    PASS_EACH(way, call, summary->latest_calls)
        pass_call(way, call);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers. */
    PASS_EACH(way, finding, summary->findings)
        *finding = pass_finding(way, *finding);
    PASS_EACH(way, note, summary->notes)
        pass_text(way, note);
    arena_free(&way->scratch);
}

/* NOLINTEND(clang-analyzer-core.*) */

struct parcel parcel_wrap(const struct rank_summary *summary)
{
    struct rank_summary copy = *summary;
    struct parcel_way way = {0};

    pass_summary(&way, &copy);
    return way.parcel;
}

bool parcel_unwrap(struct parcel parcel, struct keepsakes *kept, struct arena *arena,
                   struct rank_summary *summary)
{
    struct parcel_way way = {kept, arena, .parcel = parcel};

    *summary = (struct rank_summary){0};
    pass_summary(&way, summary);
    return !way.has_failed && way.place == parcel.size;
}
