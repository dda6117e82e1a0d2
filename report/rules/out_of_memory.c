#include "report/rules/rule.h"

/* Some of a cache is always in pieces that are too small, and some lines always hold a little. */
enum { FRAGMENTED_DIVISOR = 10, NOTABLE_DIVISOR = 100 };

static const char *holders_of(const struct model *model, const struct shortage *shortage)
{
    const char *text = shortage->held ? SAY("The program held %s:", BYTES(shortage->held))
                                      : "The program held nothing";

    for (size_t i = 0; i < MAX_HOLDERS && shortage->holders[i].site; i++)
        text = SAY("%s%s %s from %s", text, i ? ";" : "", BYTES(shortage->holders[i].bytes),
                   shortage->holders[i].site->label);
    return text;
}

/* What the driver had reserved on the failure's GPU, in the parts that are worth a word. */
struct reserved {
    uint64_t bytes;
    const struct reservation *largest;
    const char *text;
};

static const char *describe(const struct model *model, const struct reservation *reservation)
{
    const struct record_limit *limit = &reservation->limit;
    const struct shape *cause = reservation_cause(reservation, model->replay);

    if (!limit->is_automatic)
        return SAY("the %s limit of %s set in %s", limit_names[limit->kind], BYTES(limit->value),
                   reservation->stack->line->label);
    if (!cause)
        return SAY("a kernel's stack of %s a thread", BYTES(limit->value));
    return SAY("the stack of kernel %s, %s a thread%s", cause->kernel->short_name,
               BYTES(cause->record->local_bytes),
               cause->kernel->line ? SAY(", launched in %s", cause->kernel->line->label) : "");
}

static struct reserved reserved_on(const struct model *model, uint64_t device, uint64_t total)
{
    struct reserved reserved = {.text = ""};

    VEC_EACH(each, SIDE_READ(model->reservations.by_device, device)->at_failure) {
        if (each->bytes < total / NOTABLE_DIVISOR)
            continue;
        reserved.bytes += each->bytes;
        reserved.text = SAY("%s. The driver had reserved %s for %s", reserved.text,
                            BYTES(each->bytes), describe(model, each));
        if (!reserved.largest || each->bytes > reserved.largest->bytes)
            reserved.largest = each;
    }
    return reserved;
}

static const char *advice_for_reserved(const struct reserved *reserved)
{
    return reserved->largest->limit.is_automatic
               ? "Every thread that the GPU can hold gets that stack. Make the kernel's local "
                 "arrays smaller, or pass it a buffer for the threads that run."
               : "Lower that limit, or set it back with cudaDeviceSetLimit once it is not needed.";
}

static const char *advice_for(const struct shortage *shortage, const struct reserved *reserved)
{
    const struct record_alloc_failed *failure = &shortage->first;

    if (failure->memory == MEMORY_PINNED)
        return "Pin less at once, or raise the limit on locked memory (ulimit -l).";
    if (failure->total && failure->bytes > failure->total)
        return "That is more than the whole GPU has: check how the size is computed, or split it.";
    if (failure->total && failure->bytes > failure->free + shortage->held + reserved->bytes)
        return "Freeing everything would not make room: look for other processes with nvidia-smi.";
    if (reserved->largest &&
        (reserved->bytes > shortage->held || failure->bytes > failure->free + shortage->held))
        return advice_for_reserved(reserved);
    return "Free the largest holder before this call, or work in smaller pieces.";
}

/* The line that held most, of those that come after `after` in that order. */
static const struct tensor_line *next_holder(const struct tensors *tensors,
                                             const struct tensor_line *after)
{
    const struct tensor_line *best = NULL;

    VEC_EACH(line, tensors->lines)
        if ((*line)->at_failure > (best ? best->at_failure : 0) &&
            (!after || (*line)->at_failure < after->at_failure))
            best = *line;
    return best;
}

/* Smaller batches do nothing for what grows with the model alone. */
static const char *advice_for_kinds(const struct kind_bytes *held)
{
    uint64_t trained = held->of[TENSOR_GRADIENTS] + held->of[TENSOR_OPTIMIZER];

    if (held->of[TENSOR_WEIGHTS] + trained <= kind_bytes_total(held) / 4 * 3)
        return "A kept result keeps its whole graph: use .detach() or torch.no_grad(). "
               "Otherwise use smaller batches or torch.utils.checkpoint.";
    return trained ? "The model itself fills the GPU, so smaller batches will not help much. Train "
                     "fewer parameters, use an optimizer with less state, or shard it with FSDP."
                   : "The weights fill the GPU: use a smaller type for them, or more GPUs.";
}

static const struct {
    const char *block, *if_fragmented, *otherwise;
} allocator_words[ALLOCATORS] = {
    [ALLOCATOR_PYTORCH] =
        {"a tensor",
         "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or keep fewer tensors alive."},
    [ALLOCATOR_JAX] =
        {"an array",
         "Keep fewer arrays alive, or set XLA_PYTHON_CLIENT_ALLOCATOR=platform, which is slower.",
         "Move the results that you keep to the host (jax.device_get). Otherwise use smaller "
         "batches, donate_argnums or jax.checkpoint, or raise XLA_PYTHON_CLIENT_MEM_FRACTION."},
    [ALLOCATOR_CUPY] =
        {"an array", "Keep fewer arrays alive, or allocate the long-lived ones first.",
         "Move the results that you keep to the host (.get()), and del arrays that are done with. "
         "Otherwise work in smaller pieces."},
    [ALLOCATOR_RMM] =
        {"a buffer", "Keep fewer buffers alive, or use cuda_async_memory_resource.",
         "Release the largest holder first, work in smaller pieces, or raise the pool's "
         "maximum_pool_size."},
};

/* The allocator's books at the last failure. `reserved` is 0 if it is not known. */
static struct record_tensor_failed last_failure(const struct model *model)
{
    struct record_tensor_failed failure = model->tensors.failure;
    bool is_alone = true;

    if (failure.allocator == ALLOCATOR_PYTORCH)
        return failure;
    VEC_EACH(line, model->tensors.lines)
        failure.allocated += (*line)->at_failure;
    for (size_t i = 0; i < ALLOCATORS; i++)
        is_alone &= i == failure.allocator || !model->segments.of[i].is_seen;
    if (is_alone && model->segments.held_at_failure >= failure.allocated)
        failure.reserved = model->segments.held_at_failure;
    return failure;
}

static void report_tensors(struct verdict *verdict, const struct model *model)
{
    const struct tensors *tensors = &model->tensors;
    const struct record_tensor_failed last = last_failure(model), *failure = &last;
    const struct stack *stack = replay_stack(model->replay, failure->stack);
    const struct tensor_line *holder = NULL;
    const struct kind_bytes *held = &SIDE_READ(tensors->kinds.totals, 0)->at_failure;
    uint64_t cached = since(failure->allocated, failure->reserved);
    bool is_fragmented =
        cached >= failure->bytes && cached >= failure->reserved / FRAGMENTED_DIVISOR;
    uint64_t occupied = larger(failure->reserved, failure->allocated);
    struct reserved reserved = reserved_on(model, failure->device, occupied);
    const char *evidence = SAY("in %s. %sTensors held %s", stack->line->label,
                               failure->reserved || failure->allocator == ALLOCATOR_PYTORCH
                                   ? SAY("%s was cached but free, so fragmentation was %s. ",
                                         BYTES(cached), is_fragmented ? "a cause" : "not the cause")
                                   : "",
                               BYTES(failure->allocated));

    const char *by_kind = kind_bytes_words(&model->replay->arena, model->replay, held);

    if (*by_kind)
        evidence = SAY("%s (%s)", evidence, by_kind);
    for (size_t i = 0; i < MAX_HOLDERS && (holder = next_holder(tensors, holder)) &&
                       holder->at_failure >= failure->allocated / NOTABLE_DIVISOR;
         i++)
        evidence = SAY("%s%s %s from %s", evidence, i ? ";" : ":", BYTES(holder->at_failure),
                       holder->stack->line->label);
    verdict_add(verdict,
                (struct finding){
                    .stack = stack,
                    .count = tensors->failures,
                    .bytes = failure->bytes,
                    .urgency = FATAL,
                    .title = SAY("Out of memory: %s could not find %s for %s%s",
                                 allocator_names[failure->allocator], BYTES(failure->bytes),
                                 allocator_words[failure->allocator].block,
                                 tensors->failures > 1
                                     ? SAY(" (the last of %s failures)", COUNT(tensors->failures))
                                     : ""),
                    .evidence = SAY("%s%s", evidence, reserved.text),
                    .advice = reserved.bytes > occupied ? advice_for_reserved(&reserved)
                              : is_fragmented ? allocator_words[failure->allocator].if_fragmented
                              : failure->allocator == ALLOCATOR_PYTORCH
                                  ? advice_for_kinds(held)
                                  : allocator_words[failure->allocator].otherwise,
                });
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    if (model->tensors.failures)
        report_tensors(verdict, model);

    /* XLA waits ten seconds for room before it gives up. */
    if (model->tensors.failures && model->tensors.failure.allocator == ALLOCATOR_JAX)
        verdict_explain(verdict, replay_stack(model->replay, model->tensors.failure.stack)->line);
    VEC_EACH(shortage, model->memory.shortages) {
        /* An allocator tries again, and a failure that lasts is reported above. */
        if (segments_are_seen_into(&model->segments, shortage->stack))
            continue;

        const struct record_alloc_failed *failure = &shortage->first;
        bool knows_room = failure->total && failure->memory != MEMORY_PINNED;
        struct reserved reserved = knows_room ? reserved_on(model, failure->device, failure->total)
                                              : (struct reserved){.text = ""};

        verdict_add(
            verdict,
            (struct finding){
                .stack = shortage->stack,
                .count = shortage->count,
                .bytes = failure->bytes,
                .urgency = FATAL,
                .title = SAY("Out of memory: %s asked for %s%s%s", api_names[failure->api],
                             BYTES(failure->bytes),
                             knows_room ? SAY(", with %s of %s free", BYTES(failure->free),
                                              BYTES(failure->total))
                                        : "",
                             shortage->count > 1 ? SAY(" (%s times)", COUNT(shortage->count)) : ""),
                .evidence = SAY("in %s. %s%s", shortage->site->label, holders_of(model, shortage),
                                reserved.text),
                .advice = advice_for(shortage, &reserved),
            });
    }
}

const struct rule out_of_memory_rule = {apply};
