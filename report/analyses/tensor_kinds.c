#include "report/analyses/tensor_kinds.h"

const char *const tensor_kind_names[TENSOR_KINDS] = {"other",     "weights",     "gradients",
                                                     "optimizer", "activations", "temporaries"};

/* Frames that tell more than the phase. A NULL file stands for native code. */
static const struct kind_sign {
    const char *file, *function;
    enum tensor_kind kind;
} signs[] = {
    /* cuBLAS gets its workspace from the allocator at a thread's first product, and keeps it. */
    {NULL, "at::cuda::getCurrentCUDABlasHandle", TENSOR_OTHER},
    {NULL, "at::cuda::getCUDABlasLtWorkspace", TENSOR_OTHER},
    {NULL, "c10d::Reducer::initialize_buckets", TENSOR_GRADIENTS},
    /* So that weights are known in a model that has not been called. */
    {"/torch/nn/modules/", "_apply", TENSOR_WEIGHTS},
    {"/torch/nn/modules/", "__init__", TENSOR_WEIGHTS},
};

static bool shows(const struct frame *frame, const struct kind_sign *sign)
{
    return frame->function &&
           strncmp(frame->function, sign->function, strlen(sign->function)) == 0 &&
           (!sign->file || (frame->file && strstr(frame->file, sign->file)));
}

/* FSDP makes its shards itself, and gathers whole weights as a layer is called. */
static bool is_from_sharding(const struct stack *stack)
{
    FRAMES_EACH(frame, stack->frames)
        if (frame->is_script && frame->file && !strstr(frame->file, "/torch/_ops.py"))
            return strstr(frame->file, "/torch/distributed/fsdp/");
    return false;
}

static enum tensor_kind kind_of(const struct stack *stack)
{
    static const enum tensor_kind by_phase[PHASES] = {TENSOR_OTHER, TENSOR_ACTIVATIONS,
                                                      TENSOR_GRADIENTS, TENSOR_OPTIMIZER};

    FRAMES_EACH(frame, stack->frames)
        for (const struct kind_sign *sign = signs; sign < signs + COUNT_OF(signs); sign++)
            if (shows(frame, sign))
                return sign->kind;
    return stack->phase != PHASE_BACKWARD && is_from_sharding(stack) ? TENSOR_WEIGHTS
                                                                     : by_phase[stack->phase];
}

/* A layer that has not changed since the last peak still holds what it held then. */
static struct layer_memory *settled(struct tensor_kinds *kinds, struct arena *arena, uint64_t layer)
{
    struct layer_memory *memory = SIDE_ENTRY(arena, kinds->by_layer, layer);

    if (memory->peak_seen != kinds->peaks)
        memory->at_peak = memory->live;
    memory->peak_seen = kinds->peaks;
    return memory;
}

struct tensor_purpose tensor_kinds_add(struct tensor_kinds *kinds, struct arena *arena,
                                       const struct stack *stack, uint64_t bytes)
{
    enum tensor_kind *known = SIDE_ENTRY(arena, kinds->by_stack, stack->id);

    if (!*known)
        *known = kind_of(stack) + 1;

    enum tensor_kind kind = *known - 1;
    struct tensor_purpose purpose = {
        bytes, ++kinds->made, stack->layer && kind != TENSOR_OTHER ? stack->layer->index : 0, kind};

    settled(kinds, arena, purpose.layer)->live.of[kind] += bytes;
    return purpose;
}

static void recast(struct tensor_kinds *kinds, struct arena *arena, struct tensor_purpose *purpose,
                   uint64_t layer, enum tensor_kind kind)
{
    struct layer_memory *from = settled(kinds, arena, purpose->layer),
                        *to = settled(kinds, arena, layer);
    uint64_t at_peak = purpose->serial <= kinds->made_by_peak
                           ? smaller(purpose->bytes, from->at_peak.of[purpose->kind])
                           : 0;

    from->live.of[purpose->kind] -= purpose->bytes;
    from->at_peak.of[purpose->kind] -= at_peak;
    to->live.of[kind] += purpose->bytes;
    to->at_peak.of[kind] += at_peak;
    purpose->layer = layer;
    purpose->kind = kind;
}

/* A gradient outlives the pass that made it, and an optimizer's state the step. */
void tensor_kinds_drop(struct tensor_kinds *kinds, struct arena *arena,
                       struct tensor_purpose *purpose)
{
    if ((purpose->kind == TENSOR_GRADIENTS &&
         purpose->serial > kinds->made_by_end[PHASE_BACKWARD]) ||
        (purpose->kind == TENSOR_OPTIMIZER &&
         purpose->serial > kinds->made_by_end[PHASE_OPTIMIZER]))
        recast(kinds, arena, purpose, purpose->layer, TENSOR_TEMPORARIES);
    settled(kinds, arena, purpose->layer)->live.of[purpose->kind] -= purpose->bytes;
}

/* Of layers that share a weight, the first has it. */
void tensor_kinds_on_weight(struct tensor_kinds *kinds, struct arena *arena,
                            struct tensor_purpose *purpose, const struct layer *layer)
{
    if (purpose->kind != TENSOR_WEIGHTS || !purpose->layer)
        recast(kinds, arena, purpose, layer ? layer->index : 0, TENSOR_WEIGHTS);
}

void tensor_kinds_on_peak(struct tensor_kinds *kinds)
{
    kinds->peaks++;
    kinds->made_by_peak = kinds->made;
}

void tensor_kinds_on_end(struct tensor_kinds *kinds, enum model_phase phase)
{
    kinds->made_by_end[phase] = kinds->made;
}

/* The exception ends the phase, with no record of that. */
void tensor_kinds_on_failure(struct tensor_kinds *kinds)
{
    tensor_kinds_on_end(kinds, PHASE_BACKWARD);
    tensor_kinds_on_end(kinds, PHASE_OPTIMIZER);
    VEC_EACH(memory, kinds->by_layer)
        if (*memory)
            (*memory)->at_failure = (struct kind_bytes){{0}};
}

void tensor_kinds_count_at_failure(struct tensor_kinds *kinds, const struct tensor_purpose *purpose)
{
    kinds->by_layer.at[purpose->layer]->at_failure.of[purpose->kind] += purpose->bytes;
}

static void add_memory(struct layer_memory *sum, const struct layer_memory *part)
{
    for (int kind = 0; kind < TENSOR_KINDS; kind++) {
        sum->at_peak.of[kind] += part->at_peak.of[kind];
        sum->at_failure.of[kind] += part->at_failure.of[kind];
    }
}

void tensor_kinds_finish(struct tensor_kinds *kinds, struct replay *replay)
{
    struct arena *arena = &replay->arena;

    kinds->totals = (__typeof__(kinds->totals)){0};
    for (size_t index = 0; index < kinds->by_layer.count; index++) {
        if (!kinds->by_layer.at[index])
            continue;

        const struct layer_memory *own = settled(kinds, arena, index);

        add_memory(SIDE_ENTRY(arena, kinds->totals, 0), own);
        for (const struct layer *layer = lines_layer(&replay->lines, index); layer;
             layer = layer->parent)
            add_memory(SIDE_ENTRY(arena, kinds->totals, layer->index), own);
    }
}

void tensor_kinds_carry_purpose(struct carry *carry, struct tensor_kinds *kinds,
                                struct replay *replay, struct tensor_purpose *purpose)
{
    CARRY(carry, tensor, .serial = &purpose->serial);
    CARRY_BELOW(carry, tensor.layer, purpose->layer,
                replay->catalog.by_type[RECORD_LAYER].count + 1);
    CARRY_BELOW(carry, tensor.kind, purpose->kind, TENSOR_KINDS);
    if (carry->is_loading)
        SIDE_ENTRY(carry->arena, kinds->by_layer, purpose->layer)->live.of[purpose->kind] +=
            purpose->bytes;
}

void tensor_kinds_carry_standing(struct carry *carry, struct tensor_kinds *kinds)
{
    CARRY(carry, standing_tensors, .made = &kinds->made,
          .made_by_backward_end = &kinds->made_by_end[PHASE_BACKWARD],
          .made_by_optimizer_end = &kinds->made_by_end[PHASE_OPTIMIZER]);
}

void tensor_kinds_carry(struct carry *carry, struct tensor_kinds *kinds)
{
    CARRY(carry, tensors, .kind_peaks = &kinds->peaks, .made_by_peak = &kinds->made_by_peak);
    CARRY_TABLE(carry, tensors.by_layer, kinds->by_layer, memory) {
        CARRY(carry, layer_memory, .peak_seen = &memory->peak_seen);
        CARRY_ARRAY(carry, layer_memory.at_peak, memory->at_peak.of, kind)
            CARRY(carry, sum, .value = &memory->at_peak.of[kind]);
        CARRY_ARRAY(carry, layer_memory.at_failure, memory->at_failure.of, kind)
            CARRY(carry, sum, .value = &memory->at_failure.of[kind]);
    }
}

uint64_t kind_bytes_total(const struct kind_bytes *bytes)
{
    uint64_t total = 0;

    for (int kind = 0; kind < TENSOR_KINDS; kind++)
        total += bytes->of[kind];
    return total;
}

const char *kind_bytes_words(struct arena *arena, const struct replay *replay,
                             const struct kind_bytes *bytes)
{
    enum { MOST_NAMED = 4, NOTABLE_DIVISOR = 50 };
    uint64_t total = kind_bytes_total(bytes);
    struct kind_bytes left = *bytes;
    const char *words = "";

    if (!replay_measured(replay, MEASURED_LAYERS) || bytes->of[TENSOR_OTHER] > total / 10 * 9)
        return words;
    for (size_t named = 0; named < MOST_NAMED; named++) {
        int most = 0;

        for (int kind = 1; kind < TENSOR_KINDS; kind++)
            most = left.of[kind] > left.of[most] ? kind : most;
        if (left.of[most] <= total / NOTABLE_DIVISOR)
            break;
        words =
            arena_format(arena, "%s%s%s %s", words, named ? ", " : "",
                         figure_part_of_bytes(left.of[most], total).text, tensor_kind_names[most]);
        left.of[most] = 0;
    }
    return words;
}
