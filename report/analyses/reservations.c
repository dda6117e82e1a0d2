#include "report/analyses/reservations.h"

/* More than a GPU has room for contexts: only a damaged trace gets here. */
enum { MAX_RESERVATIONS = 1024 };

/* Every thread that the GPU can hold at once gets a stack, and gets it at the call. */
static uint64_t stack_bytes(const struct replay *replay, const struct record_limit *limit)
{
    const struct record_device *device = catalog_device(&replay->catalog, limit->device);

    return device
               ? since(limit->former, limit->value) * device->multiprocessors * device->max_threads
               : 0;
}

static struct reservation *find_or_add(struct device_reservations *device, struct replay *replay,
                                       const struct record_limit *limit)
{
    VEC_EACH(known, device->current)
        if (known->limit.context == limit->context && known->limit.kind == limit->kind)
            return known;
    if (device->current.count == MAX_RESERVATIONS)
        return NULL;
    VEC_PUSH(&replay->arena, device->current, (struct reservation){*limit});
    return &device->current.at[device->current.count - 1];
}

static void on_limit(struct reservations *reservations, struct replay *replay,
                     const struct record_limit *limit)
{
    struct device_reservations *device =
        SIDE_ENTRY(&replay->arena, reservations->by_device, limit->device);
    struct reservation *reservation = find_or_add(device, replay, limit);

    if (!reservation)
        return;

    uint64_t first = reservation->limit.former;

    *reservation = (struct reservation){*limit, replay_stack(replay, limit->stack),
                                        .unexplained_before = device->unexplained};
    reservation->limit.former = first;
    if (limit->kind == LIMIT_STACK)
        reservation->bytes = stack_bytes(replay, &reservation->limit);
}

/*
 * The heap and printf's buffer are reserved for the first kernel that needs them, which may never
 * come. So they count once the memory in use has grown by their size, for no other known reason.
 */
static void notice_deferred(struct device_reservations *device, const struct replay *replay,
                            enum limit_kind kind)
{
    VEC_EACH(reservation, device->current) {
        uint64_t size = reservation->limit.value;
        uint64_t grown = since(reservation->unexplained_before, device->unexplained);

        if (reservation->limit.kind == kind && !reservation->bytes &&
            grown >= size - size / 10 + replay->allocations.live_bytes[MEMORY_MANAGED]) {
            /* The driver keeps two of printf's buffers. */
            reservation->bytes = smaller(kind == LIMIT_PRINTF ? 2 * size : size, grown);
            device->unexplained -= reservation->bytes;
        }
    }
}

static void on_info(struct reservations *reservations, struct replay *replay,
                    const struct record_memory_info *info)
{
    struct device_reservations *device =
        SIDE_ENTRY(&replay->arena, reservations->by_device, info->device);
    const struct device_memory *memory = reservations->memory->devices[info->device];
    uint64_t known = memory->program + memory->libraries + info->idle +
                     larger(info->stream_pools, memory->stream_ordered);

    VEC_EACH(reservation, device->current)
        known += reservation->bytes;
    device->unexplained = since(known, info->used);
    notice_deferred(device, replay, LIMIT_HEAP);
    notice_deferred(device, replay, LIMIT_PRINTF);
    if (memory->ledger.time != info->time)
        return;
    device->in_ledger.count = 0;
    VEC_EACH(reservation, device->current)
        if (reservation->bytes)
            VEC_PUSH(&replay->arena, device->in_ledger, *reservation);
}

static void on_context_end(struct reservations *reservations, uint64_t context)
{
    VEC_EACH(each, reservations->by_device) {
        struct device_reservations *device = *each;

        for (size_t i = device ? device->current.count : 0; i-- > 0;)
            if (device->current.at[i].limit.context == context)
                device->current.at[i] = device->current.at[--device->current.count];
    }
}

static void on_failure(struct reservations *reservations, struct replay *replay,
                       const struct record_alloc_failed *failure)
{
    if (!failure->total || failure->memory != MEMORY_DEVICE || failure->device >= TRACE_MAX_DEVICES)
        return;

    struct device_reservations *device =
        SIDE_ENTRY(&replay->arena, reservations->by_device, failure->device);

    device->at_failure.count = 0;
    VEC_EACH(reservation, device->current)
        if (reservation->bytes)
            VEC_PUSH(&replay->arena, device->at_failure, *reservation);
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    if (event->type == RECORD_LIMIT)
        on_limit(state, replay, &event->record->limit);
    else if (event->type == RECORD_MEMORY_INFO)
        on_info(state, replay, &event->record->memory_info);
    else if (event->type == RECORD_ALLOC_FAILED)
        on_failure(state, replay, &event->record->alloc_failed);
    else
        on_context_end(state, event->record->context_end.context);
}

static void carry_reservation(struct carry *carry, struct reservation *reservation)
{
    CARRY_EVENT(carry, reservation.limit, reservation->limit);
    CARRY(carry, reservation, .stack = &reservation->stack, .bytes = &reservation->bytes,
          .unexplained_before = &reservation->unexplained_before);
}

static void carry_standing(struct carry *carry, void *state, struct replay *replay)
{
    struct reservations *reservations = state;

    (void)replay;
    CARRY_TABLE(carry, standing_reservations.by_device, reservations->by_device, device) {
        CARRY(carry, device_reservations, .unexplained = &device->unexplained);
        CARRY_VEC(carry, device_reservations.current, device->current, reservation)
            carry_reservation(carry, reservation);
    }
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct reservations *reservations = state;

    (void)replay;
    CARRY_TABLE(carry, reservations.by_device, reservations->by_device, device) {
        CARRY_VEC(carry, past_reservations.in_ledger, device->in_ledger, reservation)
            carry_reservation(carry, reservation);
        CARRY_VEC(carry, past_reservations.at_failure, device->at_failure, reservation)
            carry_reservation(carry, reservation);
    }
}

const struct analysis reservations_analysis = {
    ON(RECORD_LIMIT) | ON(RECORD_MEMORY_INFO) | ON(RECORD_CONTEXT_END) | ON(RECORD_ALLOC_FAILED),
    observe, .name = "reservations", .carry = carry_state, .carry_standing = carry_standing};

const struct shape *reservation_cause(const struct reservation *reservation,
                                      const struct replay *replay)
{
    const struct shape *most = NULL;

    if (!reservation->limit.is_automatic)
        return NULL;
    VEC_EACH(shape, replay->kernels.shape_list) {
        uint64_t bytes = (*shape)->record->local_bytes;

        /* The driver rounds up, and a later launch may need more still. */
        if (bytes > reservation->limit.value / 2 && bytes <= reservation->limit.value &&
            (!most || bytes > most->record->local_bytes))
            most = *shape;
    }
    return most;
}
