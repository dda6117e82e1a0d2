#include "report/analyses/copies.h"

static struct transfer sum_of(const struct transfer by_host[HOST_MEMORIES])
{
    struct transfer sum = {0};

    for (int host = 0; host < HOST_MEMORIES; host++)
        transfer_add(&sum, by_host[host]);
    return sum;
}

struct transfer copies_total(const struct copies *copies, enum direction direction)
{
    return sum_of(copies->by[direction]);
}

struct transfer copies_at(const struct copies *copies, const struct line *line,
                          enum direction direction)
{
    return sum_of(SIDE_READ(copies->by_line, line->index)->by[direction]);
}

const struct callers *copies_callers(const struct copies *copies, const struct line *line,
                                     enum direction direction)
{
    const struct transfer *by_host = SIDE_READ(copies->by_line, line->index)->by[direction];
    int most = 0;

    for (int host = 1; host < HOST_MEMORIES; host++)
        if (by_host[host].ns > by_host[most].ns)
            most = host;
    return &copies->callers[direction][most];
}

static struct device_copies *on_device(struct copies *copies, struct arena *arena, uint64_t ordinal)
{
    return SIDE_ENTRY(arena, copies->by_device, ordinal % TRACE_MAX_DEVICES);
}

static void on_copy(struct copies *copies, struct replay *replay, const struct event *event)
{
    const struct record_copy *record = &event->record->copy;
    const struct stack *stack = replay_stack(replay, record->stack);
    const struct line *line = stack->line;
    struct transfer copy = copies_transfer(record);
    struct arena *arena = &replay->arena;

    transfer_add(&copies->by[record->direction][record->host], copy);
    if (record->direction == COPY_SET)
        return;
    transfer_add(
        &SIDE_ENTRY(arena, copies->by_line, line->index)->by[record->direction][record->host],
        copy);
    callers_add(&copies->callers[record->direction][record->host], arena, stack, copy.ns);
    transfer_add(&on_device(copies, arena, event->work.device)->all, copy);
    if (record->direction == COPY_PEER) {
        transfer_add(&on_device(copies, arena, record->source_device)->sent, copy);
        transfer_add(&on_device(copies, arena, record->target_device)->received, copy);
    }
}

static void on_call(struct copies *copies, struct replay *replay, const struct record_call *call)
{
    size_t index = replay_stack(replay, call->stack)->line->index;
    struct line_copies *line = SIDE_ENTRY(&replay->arena, copies->by_line, index);

    /* The arguments do not say which side is the host; the line's earlier copies do. */
    bool is_upload = !sum_of(line->by[COPY_DTOH]).count;
    uint64_t address = is_upload ? call->source : call->target;

    for (size_t i = 0; i < RECENT_HOST_BUFFERS; i++) {
        if (line->recent[i].address == address && line->recent[i].bytes == call->bytes) {
            copies->is_resend = is_upload;
            return;
        }
    }
    line->recent[line->buffers % RECENT_HOST_BUFFERS].address = address;
    line->recent[line->buffers++ % RECENT_HOST_BUFFERS].bytes = call->bytes;
    line->buffer_bytes += call->bytes;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    struct copies *copies = state;

    copies->is_resend = false;
    if (event->counts && event->type == RECORD_COPY)
        on_copy(copies, replay, event);
    else if (event->counts && copies_is_copy_call(&event->record->call))
        on_call(copies, replay, &event->record->call);
}

static void carry_ways(struct carry *carry, size_t field,
                       struct transfer by[DIRECTIONS][HOST_MEMORIES])
{
    CARRY_LIST_AT(carry, field, way, DIRECTIONS, DIRECTIONS, NULL)
        CARRY_LIST(carry, direction.by_host, host, HOST_MEMORIES, HOST_MEMORIES, NULL)
            transfer_carry(carry, &by[way][host]);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct copies *copies = state;

    (void)replay;
    carry_ways(carry, SAVED(copies.by_direction), copies->by);
    CARRY_TABLE(carry, copies.by_line, copies->by_line, line) {
        carry_ways(carry, SAVED(line_copies.by_direction), line->by);
        CARRY(carry, line_copies, .buffers = &line->buffers, .buffer_bytes = &line->buffer_bytes);
        CARRY_ARRAY(carry, line_copies.recent, line->recent, i)
            CARRY(carry, host_buffer, .address = &line->recent[i].address,
                  .bytes = &line->recent[i].bytes);
    }
    CARRY_LIST(carry, copies.callers_by_direction, way, DIRECTIONS, DIRECTIONS, NULL)
        CARRY_LIST(carry, direction_callers.by_host, host, HOST_MEMORIES, HOST_MEMORIES, NULL)
            callers_carry(carry, SAVED(host_callers.callers), &copies->callers[way][host]);
    CARRY_TABLE(carry, copies.by_device, copies->by_device, device) {
        CARRY_TRANSFER(carry, device_copies.all, device->all);
        CARRY_TRANSFER(carry, device_copies.sent, device->sent);
        CARRY_TRANSFER(carry, device_copies.received, device->received);
    }
}

const struct analysis copies_analysis = {ON(RECORD_COPY) | ON(RECORD_CALL), observe,
                                         .name = "copies", .carry = carry_state};
