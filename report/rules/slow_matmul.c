#include "common/trace/numbers.h"
#include "report/rules/advice.h"
#include "report/rules/gpu_pace.h"
#include "report/rules/matmul_gain.h"
#include "report/rules/rule.h"
#include "report/symbols/operators.h"
#include "report/util/prefix.h"

#include <math.h>

enum { PERCENT = 5 };

struct known_remedy {
    uint64_t device_number; /* one more than the ordinal */
    struct matmul_remedy remedy;
};

struct slow_matmul_tally {
    struct gpu_pace pace;
    SIDE_TABLE(struct known_remedy) by_product; /* a cache */
};

static uint64_t kernel_gain(struct slow_matmul_tally *tally, struct replay *replay,
                            const struct event *event)
{
    const struct gpu_work *work = &event->work;
    uint64_t id = work->shape ? event->record->kernel.product : 0;
    const struct definition *product = catalog_find(&replay->catalog, RECORD_PRODUCT, id);

    if (!product)
        return 0;

    struct known_remedy *known = SIDE_ENTRY(&replay->arena, tally->by_product, id);

    if (known->device_number != work->device + 1U)
        *known = (struct known_remedy){
            work->device + 1U,
            matmul_gain_remedy(&product->record.product, &replay->catalog, work->device)};
    if (known->remedy.fault == MATMUL_SOUND)
        return 0;
    return since(work->flags & WORK_OPENS_PRODUCT ? known->remedy.ns : 0, work->duration);
}

static void observe(void *state, const struct model *model, const struct event *event)
{
    struct slow_matmul_tally *tally = state;

    if (event->counts)
        gpu_pace_add(&tally->pace, model, &event->work, kernel_gain(tally, model->replay, event));
}

/* A solver or a recurrent layer makes products of its own, which no setting of the user's reaches.
 */
static bool is_users_choice(struct arena *arena, const struct product_calls *calls)
{
    const struct stack *stack = calls->main_part->stack;

    FRAMES_EACH(frame, stack->frames)
        if (frame->owner == OWNER_LIBRARY && !has_part(frame->owner_name, "cuBLAS") &&
            !(calls->product->kind != PRODUCT_MATRICES && has_part(frame->owner_name, "cuDNN")))
            return false;
    return !stack->line->location.is_trial &&
           !has_part(operator_of(arena, &stack->frames), "linalg");
}

/* Where cuDNN may use TF32, an engine without it was the quicker one. */
static bool convolves_in_tf32(const struct products *products)
{
    VEC_EACH(each, products->calls)
        if ((*each)->product->kind != PRODUCT_MATRICES && (*each)->product->math == MATH_AS_TF32)
            return true;
    return false;
}

/* The calls that one change would mend. */
struct slow_calls {
    uint64_t count, ns, gain_ns;
    double operations;
    const struct product_calls *shown;
    uint64_t shown_weight;
    struct map lines;
    uint64_t line_count;
};

/* A backward pass has the line that began it, which says less than a layer's own. */
static uint64_t weight_of(struct arena *arena, const struct product_calls *calls, uint64_t gain_ns)
{
    enum { BACKWARD_DIVISOR = 8 };
    const char *name = operator_of(arena, &calls->main_part->stack->frames);

    return has_part(name, "Backward") ? gain_ns / BACKWARD_DIVISOR : gain_ns;
}

static void add_calls(struct slow_calls *slow, struct arena *arena,
                      const struct product_calls *calls, uint64_t gain_ns)
{
    const struct line *line = calls->main_part->stack->line;
    const struct frame *frame = line->location.frame;
    void **seen = map_text_slot(&slow->lines, arena, frame ? frame_label(arena, frame) : "");
    uint64_t weight = weight_of(arena, calls, gain_ns);

    slow->line_count += !*seen;
    *seen = slow;
    slow->count += calls->count;
    slow->ns += calls->ns;
    slow->gain_ns += gain_ns;
    slow->operations += calls->operations;
    if (weight >= slow->shown_weight) {
        slow->shown = calls;
        slow->shown_weight = weight;
    }
}

static const struct {
    const char *title, *kind, *advice;
} wordings[MATMUL_FAULTS] = {
    [MATMUL_FLOATS] = {"Matrix products run in float32, and the tensor cores are idle", "floats",
                       "Allow TF32, with cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH) or "
                       "the compute type CUBLAS_COMPUTE_32F_FAST_TF32. It rounds more coarsely, to "
                       "about 3 digits."},
    [MATMUL_FLOAT_CONVOLUTION] = {"Convolutions run in float32, and the tensor cores are idle",
                                  "convolution",
                                  "Choose an engine with CUDNN_NUMERICAL_NOTE_TENSOR_CORE, which "
                                  "uses TF32. It rounds more coarsely, to about 3 digits."},
    [MATMUL_PEDANTIC] = {"Products are told to leave the tensor cores idle", "pedantic",
                         "Drop the PEDANTIC compute type or math mode, or CUDNN_FMA_MATH, and for "
                         "float32 allow TF32. Results round differently, and with TF32 more "
                         "coarsely."},
    [MATMUL_MISALIGNED] = {"Matrices are not aligned to 16 bytes, which starves the tensor cores",
                           "alignment",
                           "Pad each leading dimension and stride to a multiple of 16 bytes (8 "
                           "halves, 4 floats), and start each matrix at such an address."},
    /* Only a framework has a switch for this. */
    [MATMUL_UNMIXED] = {"Products keep their data in float32, where bfloat16 is faster", "unmixed"},
};

static const char *advice_for(const struct model *model, enum matmul_fault fault,
                              const struct product_calls *shown)
{
    const char *advice = advice_for_kind(slow_matmul_rule_id, wordings[fault].kind,
                                         shown->main_part->stack->line, wordings[fault].advice);

    if (fault == MATMUL_UNMIXED || !products_bar_tf32(&model->replay->catalog) ||
        number_part((enum number_type)shown->product->input) != NUMBER_FLOAT)
        return advice;
    return shown->product->math == MATH_AS_TF32
               ? "Unset NVIDIA_TF32_OVERRIDE, which forbids the TF32 that these calls ask for. It "
                 "rounds more coarsely, to about 3 digits."
               : SAY("Unset NVIDIA_TF32_OVERRIDE, which forbids TF32. %s", advice);
}

static void report(struct verdict *verdict, const struct model *model, enum matmul_fault fault,
                   const struct slow_calls *slow, uint64_t saving_ns)
{
    struct arena *arena = &model->replay->arena;
    const struct product_part *part = slow->shown->main_part;
    const struct frame *frame = part->stack->line->location.frame;
    const char *shape = products_shape_words(arena, &model->replay->catalog, slow->shown->product);
    uint64_t others = slow->line_count - 1;

    verdict_add(verdict,
                (struct finding){
                    .stack = part->stack,
                    .kernel = part->kernel,
                    .kind = wordings[fault].title, /* each has its own change and price */
                    .count = slow->count,
                    .has_saving = true,
                    .saving_ns = saving_ns,
                    .title = wordings[fault].title,
                    .evidence = SAY(
                        "%s call%s at %.3g TFLOP/s, such as %s, in %s%s", COUNT(slow->count),
                        PLURAL(slow->count), slow->operations / (double)slow->ns / 1e3,
                        shape ? shape : "(no shape)",
                        frame ? frame_label(arena, frame) : part->stack->line->label,
                        others ? SAY(" and %s other line%s", COUNT(others), PLURAL(others)) : ""),
                    .advice = advice_for(model, fault, slow->shown),
                });
}

/* Floats that beat the float units' peak were on tensor cores after all. */
static enum matmul_fault confirmed(const struct model *model, const struct product_calls *calls,
                                   enum matmul_fault fault, bool has_tf32_convolutions)
{
    bool is_doubtful = fault == MATMUL_FLOAT_CONVOLUTION
                           ? has_tf32_convolutions
                           : calls->unit == PEAK_UNITS && calls->product->kind == PRODUCT_MATRICES;

    is_doubtful |= !advice_for(model, fault, calls);

    return is_doubtful || !is_users_choice(&model->replay->arena, calls) ? MATMUL_SOUND : fault;
}

/*
 * Each conversion is one more launch. That costs only as far as the host would then hold the run
 * up, which shows in how much of the GPU's gain is lost already.
 */
static uint64_t converting_ns(const struct model *model, const struct slow_calls *slow,
                              uint64_t saving_ns)
{
    const double launches_per_call = 1.4, slowest_launch_ns = 50e3, lost_if_host_bound = 0.25;
    double host_bound = fmin(1, (1 - ratio(saving_ns, slow->gain_ns)) / lost_if_host_bound);
    double launch_ns = ratio(since(saving_ns, model->kernels.ns), model->kernels.launches);

    return (uint64_t)(fmax(host_bound, 0) * launches_per_call * (double)slow->count *
                      fmin(launch_ns, slowest_launch_ns));
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct slow_matmul_tally *tally = state;
    bool has_tf32_convolutions =
        convolves_in_tf32(&model->products) && !products_bar_tf32(&model->replay->catalog);
    struct slow_calls slow[MATMUL_FAULTS] = {0};
    uint64_t aligned_ns = 0; /* of the program's own products, which an autotuner's are not */

    VEC_EACH(each, model->products.calls) {
        const struct product_calls *calls = *each;
        struct matmul_remedy remedy =
            matmul_gain_remedy(calls->product, &model->replay->catalog, calls->device);
        uint64_t mended_ns = calls->count * remedy.ns;

        if (remedy.fault != MATMUL_MISALIGNED && calls->count &&
            !calls->main_part->stack->line->location.is_trial)
            aligned_ns += calls->ns;
        /* The roofline is too rough to promise less. */
        if (remedy.fault != MATMUL_SOUND && calls->count && calls->ns > mended_ns + mended_ns / 2)
            add_calls(&slow[confirmed(model, calls, remedy.fault, has_tf32_convolutions)],
                      &model->replay->arena, calls, calls->ns - mended_ns);
    }

    /* Around other products, as in attention by hand, conversions may cost what autocast gains. */
    if (slow[MATMUL_UNMIXED].ns < aligned_ns / 5 * 4)
        slow[MATMUL_UNMIXED].count = 0;
    for (enum matmul_fault fault = MATMUL_FLOATS; fault < MATMUL_FAULTS; fault++) {
        uint64_t saving_ns =
            (uint64_t)((double)slow[fault].gain_ns * gpu_pace_share(&tally->pace, model));

        if (fault == MATMUL_UNMIXED)
            saving_ns = since(converting_ns(model, &slow[fault], saving_ns), saving_ns);
        if (slow[fault].count && rule_gpu_matters(model, saving_ns, PERCENT))
            report(verdict, model, fault, &slow[fault], saving_ns);
    }
}

static void carry_tally(struct carry *carry, void *state)
{
    struct slow_matmul_tally *tally = state;

    gpu_pace_carry(carry, &tally->pace);
}

const struct rule slow_matmul_rule = {apply,
                                      .types = ON(RECORD_KERNEL) | ON(RECORD_COPY),
                                      .observe = observe,
                                      .tally_size = sizeof(struct slow_matmul_tally),
                                      .carry = carry_tally,
                                      .measured = MEASURED_PRODUCTS};
