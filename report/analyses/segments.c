#include "report/analyses/segments.h"

const char *const allocator_names[ALLOCATORS] = {"PyTorch", "JAX", "CuPy", "RMM"};

enum tensor_allocator segments_allocator_in(const struct stack *stack)
{
    FRAMES_EACH(frame, stack->frames) {
        if (frame->owner == OWNER_LIBRARY)
            break;
        for (enum tensor_allocator each = 0; frame->owner_name && each < ALLOCATORS; each++)
            if (strcmp(frame->owner_name, allocator_names[each]) == 0)
                return each;
    }
    return ALLOCATORS;
}

bool segments_are_seen_into(const struct segments *segments, const struct stack *stack)
{
    enum tensor_allocator allocator = segments_allocator_in(stack);

    return allocator < ALLOCATORS && segments->of[allocator].is_seen;
}

const char *segments_seen_names(const struct segments *segments, struct arena *arena)
{
    const char *names = NULL;

    for (size_t i = 0; i < ALLOCATORS; i++)
        if (segments->of[i].is_seen)
            names = names ? arena_format(arena, "%s and %s", names, allocator_names[i])
                          : allocator_names[i];
    return names;
}

uint64_t segments_peak_bytes(const struct segments *segments)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < ALLOCATORS; i++) {
        if (segments->of[i].is_seen && !segments->of[i].peak_bytes)
            return 0;
        bytes += segments->of[i].is_seen ? segments->of[i].peak_bytes : 0;
    }
    return bytes < segments->tensors->peak_bytes ? 0 : bytes;
}

static struct allocator_segments *holder_of(struct segments *segments, struct replay *replay,
                                            const struct allocation *allocation)
{
    uint8_t *known = SIDE_ENTRY(&replay->arena, segments->by_stack, allocation->stack->id);

    if (!*known)
        *known = (uint8_t)(segments_allocator_in(allocation->stack) + 1);
    return *known > ALLOCATORS || allocation->site->memory == MEMORY_PINNED
               ? NULL
               : &segments->of[*known - 1];
}

static void on_allocation(struct segments *segments, struct replay *replay,
                          const struct event *event)
{
    const struct allocation *allocation = event->allocation;
    struct allocator_segments *holder = allocation ? holder_of(segments, replay, allocation) : NULL;

    if (!holder)
        return;

    uint64_t *on_device = &holder->live_on[allocation->device];

    if (event->type == RECORD_ALLOC) {
        holder->live_bytes += allocation->bytes;
        *on_device += allocation->bytes;
    } else {
        holder->live_bytes = since(allocation->bytes, holder->live_bytes);
        *on_device = since(allocation->bytes, *on_device);
    }
    if (event->counts)
        holder->peak_bytes = larger(holder->peak_bytes, holder->live_bytes);
}

/* A segment that was taken before a cut is still held inside it. */
static void on_tensor(struct allocator_segments *holder)
{
    holder->is_seen = true;
    holder->peak_bytes = larger(holder->peak_bytes, holder->live_bytes);
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record_tensor_failed *failure = &event->record->tensor_failed;
    const struct record_tensor *tensor = &event->record->tensor;
    struct segments *segments = state;

    if (event->type == RECORD_TENSOR) {
        if (tensor->bytes && event->counts)
            on_tensor(&segments->of[tensor->allocator]);
        segments->of[tensor->allocator].is_seen |= tensor->bytes > 0;
    } else if (event->type != RECORD_TENSOR_FAILED) {
        on_allocation(segments, replay, event);
    } else if (event->counts) {
        on_tensor(&segments->of[failure->allocator]);
        segments->held_at_failure = segments->of[failure->allocator].live_on[failure->device];
    }
}

static void finish(void *state, struct replay *replay)
{
    struct segments *segments = state;
    struct allocator_segments *pytorch = &segments->of[ALLOCATOR_PYTORCH];

    (void)replay;
    pytorch->is_seen |= segments->tensors->reserved_bytes > 0;
    if (pytorch->is_seen)
        pytorch->peak_bytes = segments->tensors->peak_reserved_bytes;
}

static void carry_standing(struct carry *carry, void *state, struct replay *replay)
{
    struct segments *segments = state;

    (void)replay;
    CARRY_ARRAY(carry, standing_segments.by_allocator, segments->of, allocator) {
        struct allocator_segments *holder = &segments->of[allocator];

        CARRY(carry, live_segments, .is_seen = &holder->is_seen, .bytes = &holder->live_bytes);
        CARRY_ARRAY(carry, live_segments.by_device, holder->live_on, device)
            CARRY(carry, sum, .value = &holder->live_on[device]);
    }
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct segments *segments = state;

    (void)replay;
    CARRY(carry, segments, .held_at_failure = &segments->held_at_failure);
    CARRY_ARRAY(carry, segments.peak_by_allocator, segments->of, allocator)
        CARRY(carry, sum, .value = &segments->of[allocator].peak_bytes);
}

const struct analysis segments_analysis = {ON(RECORD_ALLOC) | ON(RECORD_FREE) | ON(EVENT_UNFREED) |
                                               ON(RECORD_TENSOR) | ON(RECORD_TENSOR_FAILED),
                                           observe,
                                           .finish = finish,
                                           .name = "segments",
                                           .carry = carry_state,
                                           .carry_standing = carry_standing};
