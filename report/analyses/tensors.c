#include "report/analyses/tensors.h"

#include <utlist.h>

struct live_tensor {
    uint64_t address, bytes, device;
    struct tensor_line *line;
    struct tensor_purpose purpose;
    struct live_tensor *next_spare;
    UT_hash_handle hh;
};

/* A line that has not changed since the last peak still holds what it held then. */
static void settle(const struct tensors *tensors, struct tensor_line *line)
{
    if (line->peak_seen != tensors->peaks)
        line->at_peak = line->live_bytes;
    line->peak_seen = tensors->peaks;
}

static void note_peak(struct tensors *tensors)
{
    if (tensors->live_bytes > tensors->peak_bytes) {
        tensors->peak_bytes = tensors->live_bytes;
        tensors->peaks++;
        tensor_kinds_on_peak(&tensors->kinds);
    }
    tensors->peak_reserved_bytes = larger(tensors->peak_reserved_bytes, tensors->reserved_bytes);
}

static void drop(struct tensors *tensors, struct arena *arena, struct live_tensor *tensor)
{
    tensor_kinds_drop(&tensors->kinds, arena, &tensor->purpose);
    settle(tensors, tensor->line);
    tensor->line->live_bytes -= tensor->bytes;
    tensor->line->live_blocks--;
    tensors->live_bytes -= tensor->bytes;
    HASH_DELETE(hh, tensors->live, tensor);
    LL_PREPEND2(tensors->spare, tensor, next_spare);
}

static struct tensor_line *line_of(struct tensors *tensors, struct replay *replay, uint64_t id)
{
    const struct stack *stack = replay_stack(replay, id);
    struct tensor_line *line = SIDE_ENTRY(&replay->arena, tensors->by_line, stack->line->index);

    if (!line->stack) {
        line->stack = stack;
        VEC_PUSH(&replay->arena, tensors->lines, line);
    }
    return line;
}

static void note_rise(const struct tensors *tensors, struct tensor_line *line, uint64_t time)
{
    if (line->live_bytes <= line->high_bytes)
        return;
    line->high_bytes = line->live_bytes;
    line->high_blocks = line->live_blocks;
    if (!line->rises)
        line->first_rise = time;
    line->rises += !line->rises || line->launches_at_rise != tensors->kernels->launches;
    line->launches_at_rise = tensors->kernels->launches;
    line->last_rise = time;
}

static void add(struct tensors *tensors, struct replay *replay, const struct event *event)
{
    const struct record_tensor *record = &event->record->tensor;
    struct tensor_line *line = line_of(tensors, replay, record->stack);
    struct live_tensor *tensor = tensors->spare;

    if (tensor)
        tensors->spare = tensor->next_spare;
    else
        tensor = ARENA_NEW(&replay->arena, struct live_tensor);
    *tensor = (struct live_tensor){record->address, record->bytes, record->device, line};
    tensor->purpose = tensor_kinds_add(&tensors->kinds, &replay->arena,
                                       replay_stack(replay, record->stack), record->bytes);
    HASH_ADD(hh, tensors->live, address, sizeof tensor->address, tensor);
    settle(tensors, line);
    line->live_bytes += record->bytes;
    line->live_blocks++;
    tensors->live_bytes += record->bytes;
    if (record->allocator == ALLOCATOR_PYTORCH) {
        tensors->reserved_bytes += record->reserved - tensors->reserved_on[record->device];
        tensors->reserved_on[record->device] = record->reserved;
    }
    if (!event->counts)
        return;
    line->allocations++;
    line->bytes += record->bytes;
    tensors->first_time = tensors->first_time ? tensors->first_time : record->time;
    tensors->last_time = record->time;
    note_rise(tensors, line, record->time);
}

/* Libraries try for workspace and go on without it, so it is the last failure that ends a run. */
static void on_failure(struct tensors *tensors, const struct record_tensor_failed *failure)
{
    tensors->failures++;
    tensors->failure = *failure;
    VEC_EACH(line, tensors->lines)
        (*line)->at_failure = 0;
    tensor_kinds_on_failure(&tensors->kinds);
    for (const struct live_tensor *tensor = tensors->live; tensor; tensor = tensor->hh.next) {
        if (tensor->device != failure->device)
            continue;
        tensor->line->at_failure += tensor->bytes;
        tensor_kinds_count_at_failure(&tensors->kinds, &tensor->purpose);
    }
}

static void on_weight(struct tensors *tensors, struct replay *replay,
                      const struct record_weight *weight)
{
    struct live_tensor *tensor;

    HASH_FIND(hh, tensors->live, &weight->address, sizeof weight->address, tensor);
    if (tensor)
        tensor_kinds_on_weight(&tensors->kinds, &replay->arena, &tensor->purpose,
                               lines_layer(&replay->lines, weight->layer));
}

static void on_tensor(struct tensors *tensors, struct replay *replay, const struct event *event)
{
    const struct record_tensor *record = &event->record->tensor;
    struct live_tensor *earlier;

    if (event->counts)
        note_peak(tensors);
    HASH_FIND(hh, tensors->live, &record->address, sizeof record->address, earlier);
    if (earlier)
        drop(tensors, &replay->arena, earlier);
    if (record->bytes)
        add(tensors, replay, event);
    if (event->counts)
        note_peak(tensors);
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record *record = event->record;
    struct tensors *tensors = state;

    if (event->type == RECORD_TENSOR) {
        on_tensor(tensors, replay, event);
    } else if (event->type == RECORD_WEIGHT) {
        on_weight(tensors, replay, &record->weight);
    } else if (event->type == RECORD_PHASE_END) {
        tensor_kinds_on_end(&tensors->kinds, (enum model_phase)record->phase_end.phase);
    } else if (event->counts) {
        replay_stack(replay, record->tensor_failed.stack);
        on_failure(tensors, &record->tensor_failed);
    }
}

static void finish(void *state, struct replay *replay)
{
    struct tensors *tensors = state;

    VEC_EACH(line, tensors->lines)
        settle(tensors, *line);
    tensor_kinds_finish(&tensors->kinds, replay);
}

static void release(void *state)
{
    HASH_CLEAR(hh, ((struct tensors *)state)->live);
}

static void carry_live(struct carry *carry, struct tensors *tensors, struct replay *replay)
{
    struct live_tensor *next = tensors->live;

    CARRY_LIST(carry, standing_tensors.live, index, HASH_COUNT(tensors->live), CARRY_MAX_INDEX,
               NULL) {
        struct live_tensor *tensor = next ? next : ARENA_NEW(carry->arena, struct live_tensor);

        next = tensor->hh.next;
        if (CARRY(carry, tensor, .address = &tensor->address, .bytes = &tensor->bytes,
                  .device = &tensor->device, .line = &tensor->line) &&
            carry->is_loading)
            HASH_ADD(hh, tensors->live, address, sizeof tensor->address, tensor);
        tensor->purpose.bytes = tensor->bytes;
        tensor_kinds_carry_purpose(carry, &tensors->kinds, replay, &tensor->purpose);
    }
}

static void carry_standing(struct carry *carry, void *state, struct replay *replay)
{
    struct tensors *tensors = state;

    CARRY(carry, standing_tensors, .live_bytes = &tensors->live_bytes,
          .reserved_bytes = &tensors->reserved_bytes);
    CARRY_ARRAY(carry, standing_tensors.reserved_by_device, tensors->reserved_on, device)
        CARRY(carry, sum, .value = &tensors->reserved_on[device]);
    CARRY_EACH(carry, standing_tensors.lines, tensors->lines, index) {
        const struct stack *stack = carry->is_loading ? NULL : tensors->lines.at[index]->stack;

        if (!CARRY(carry, tensor_line, .stack = &stack))
            continue;

        struct tensor_line *line = line_of(tensors, replay, stack->id);

        carry_anchor(carry, line);
        CARRY(carry, tensor_line, .live_bytes = &line->live_bytes,
              .live_blocks = &line->live_blocks);
    }
    carry_live(carry, tensors, replay);
    tensor_kinds_carry_standing(carry, &tensors->kinds);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct tensors *tensors = state;

    (void)replay;
    CARRY(carry, tensors, .peak_bytes = &tensors->peak_bytes, .peaks = &tensors->peaks,
          .peak_reserved_bytes = &tensors->peak_reserved_bytes, .first_time = &tensors->first_time,
          .last_time = &tensors->last_time, .failures = &tensors->failures);
    CARRY_EVENT(carry, tensors.failure, tensors->failure);
    tensor_kinds_carry(carry, &tensors->kinds);
    CARRY_LIST(carry, tensors.lines, index, tensors->lines.count, tensors->lines.count, NULL) {
        struct tensor_line *line = tensors->lines.at[index];

        CARRY(carry, tensor_totals, .allocations = &line->allocations, .bytes = &line->bytes,
              .at_peak = &line->at_peak, .peak_seen = &line->peak_seen,
              .at_failure = &line->at_failure, .high_bytes = &line->high_bytes,
              .high_blocks = &line->high_blocks, .rises = &line->rises,
              .first_rise = &line->first_rise, .last_rise = &line->last_rise,
              .launches_at_rise = &line->launches_at_rise);
    }
}

const struct analysis tensors_analysis = {ON(RECORD_TENSOR) | ON(RECORD_TENSOR_FAILED) |
                                              ON(RECORD_WEIGHT) | ON(RECORD_PHASE_END),
                                          observe,
                                          .finish = finish,
                                          .release = release,
                                          .name = "tensors",
                                          .carry = carry_state,
                                          .carry_standing = carry_standing};
