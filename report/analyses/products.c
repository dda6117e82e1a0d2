#include "report/analyses/products.h"

#include "common/trace/numbers.h"

static struct product_part *part_of(struct products *products, struct arena *arena,
                                    struct product_part like)
{
    const uint64_t key[] = {like.product, like.device, like.kernel->index, like.stack->line->index};
    void **slot = map_slot(&products->by_key, arena, key, sizeof key);

    if (!*slot) {
        struct product_part *part = *slot = ARENA_NEW(arena, struct product_part);

        *part = (struct product_part){like.product, like.device, like.kernel, like.stack};
        VEC_PUSH(arena, products->parts, part);
    }
    return *slot;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    uint64_t id = event->record->kernel.product;

    if (!event->counts || !catalog_find(&replay->catalog, RECORD_PRODUCT, id))
        return;

    struct product_part *part = part_of(state, &replay->arena,
                                        (struct product_part){id, work->device, work->shape->kernel,
                                                              replay_stack(replay, work->stack)});

    part->opened += (work->flags & WORK_OPENS_PRODUCT) != 0;
    part->ns += work->duration;
}

uint64_t products_begun_by(const struct catalog *catalog, const struct event *kernel)
{
    const struct definition *product =
        kernel->work.flags & WORK_OPENS_PRODUCT
            ? catalog_find(catalog, RECORD_PRODUCT, kernel->record->kernel.product)
            : NULL;

    return product ? product->record.product.operations : 0;
}

static enum peak_unit tensor_unit(const struct record_product *product)
{
    switch (number_part((enum number_type)product->input)) {
    case NUMBER_FLOAT:
        return product->math == MATH_AS_TF32     ? PEAK_TENSOR_TF32
               : product->math == MATH_AS_HALF   ? PEAK_TENSOR_HALF
               : product->math == MATH_AS_BFLOAT ? PEAK_TENSOR_BFLOAT
                                                 : PEAK_UNITS;
    case NUMBER_HALF:
        return product->math == MATH_HALF_SUMS ? PEAK_TENSOR_HALF_SUMS : PEAK_TENSOR_HALF;
    case NUMBER_BFLOAT:
        return PEAK_TENSOR_BFLOAT;
    case NUMBER_DOUBLE:
        return product->kind == PRODUCT_MATRICES ? PEAK_TENSOR_DOUBLE : PEAK_UNITS;
    case NUMBER_INT8:
        return PEAK_TENSOR_INT8;
    case NUMBER_FP8:
        return PEAK_TENSOR_FP8;
    default:
        return PEAK_UNITS;
    }
}

bool products_bar_tf32(const struct catalog *catalog)
{
    const char *value = catalog_variable(catalog, "NVIDIA_TF32_OVERRIDE");

    return value && strcmp(value, "0") == 0;
}

enum peak_unit products_unit(const struct record_product *product, const struct peaks *peaks,
                             bool is_tf32_barred)
{
    enum number_type type = number_part((enum number_type)product->input);
    enum peak_unit unit = tensor_unit(product);

    if (product->math == MATH_EMULATED || product->math == MATH_UNKNOWN)
        return PEAK_UNITS;
    if (unit != PEAK_UNITS && peaks->operations[unit] > 0 && product->kind != PRODUCT_TRANSFORM &&
        product->math != MATH_PEDANTIC && product->math != MATH_NO_TENSOR_CORES &&
        !(unit == PEAK_TENSOR_TF32 && is_tf32_barred))
        return unit;
    return type == NUMBER_DOUBLE                                                  ? PEAK_DOUBLE
           : type == NUMBER_FLOAT || type == NUMBER_HALF || type == NUMBER_BFLOAT ? PEAK_FLOAT
                                                                                  : PEAK_UNITS;
}

const char *products_type_words(struct arena *arena, const struct record_product *product)
{
    static const char *const types[NUMBER_TYPES] = {
        [NUMBER_OTHER] = "other",
        [NUMBER_HALF] = "float16",
        [NUMBER_BFLOAT] = "bfloat16",
        [NUMBER_FLOAT] = "float32",
        [NUMBER_DOUBLE] = "float64",
        [NUMBER_COMPLEX_HALF] = "complex32",
        [NUMBER_COMPLEX_BFLOAT] = "bcomplex32",
        [NUMBER_COMPLEX_FLOAT] = "complex64",
        [NUMBER_COMPLEX_DOUBLE] = "complex128",
        [NUMBER_INT8] = "int8",
        [NUMBER_INT32] = "int32",
        [NUMBER_FP8] = "float8",
        [NUMBER_FP4] = "float4",
    };
    static const char *const maths[PRODUCT_MATHS] = {
        [MATH_AS_TF32] = " as tf32",       [MATH_AS_HALF] = " as float16",
        [MATH_AS_BFLOAT] = " as bfloat16", [MATH_HALF_SUMS] = ", float16 sums",
        [MATH_PEDANTIC] = ", pedantic",    [MATH_EMULATED] = ", emulated",
    };
    bool is_mixed = product->input != product->output;

    return arena_format(arena, "%s%s%s%s", types[product->input], is_mixed ? " to " : "",
                        is_mixed ? types[product->output] : "",
                        maths[product->math] ? maths[product->math] : "");
}

const char *products_shape_words(struct arena *arena, const struct catalog *catalog,
                                 const struct record_product *product)
{
    const char *shape = catalog_string(catalog, product->shape);

    if (!shape ||
        (product->kind != PRODUCT_DATA_GRADIENT && product->kind != PRODUCT_FILTER_GRADIENT))
        return shape;
    return arena_format(arena, "%s, %s gradient", shape,
                        product->kind == PRODUCT_DATA_GRADIENT ? "data" : "filter");
}

/* The kernels of one call share the user's frame, though they may come through several libraries.
 */
static uintptr_t place_of(struct map *places, struct arena *arena, const struct line *line)
{
    const struct location *location = &line->location;
    void **slot =
        map_text_slot(places, arena,
                      arena_format(arena, "%d %s", location->is_trial,
                                   location->frame ? frame_label(arena, location->frame) : ""));

    if (!*slot)
        *slot = (void *)line;
    return (uintptr_t)*slot;
}

/* A trace may define one product under several ids. */
static void gather(struct products *products, struct replay *replay)
{
    struct map by_key = {0}, places = {0};

    VEC_EACH(each, products->parts) {
        const struct product_part *part = *each;
        const struct record_product *product =
            &catalog_get(&replay->catalog, RECORD_PRODUCT, part->product)->product;
        struct {
            struct record_product product;
            uint64_t device, place;
        } key = {*product, part->device, place_of(&places, &replay->arena, part->stack->line)};

        key.product.id = 0;

        void **slot = map_slot(&by_key, &replay->arena, &key, sizeof key);

        if (!*slot) {
            *slot = ARENA_NEW(&replay->arena, struct product_calls);
            *(struct product_calls *)*slot =
                (struct product_calls){product, part->device, .main_part = part};
            VEC_PUSH(&replay->arena, products->calls, *slot);
        }

        struct product_calls *calls = *slot;

        calls->count += part->opened;
        calls->ns += part->ns;
        if (part->ns > calls->main_part->ns)
            calls->main_part = part;
    }
}

/*
 * A rate past the peak shows that another unit did the work, or a method with fewer operations.
 * Fused attention skips what a mask hides, so its rate says nothing of the unit's load.
 */
static void measure(struct product_calls *calls, const struct catalog *catalog)
{
    struct peaks peaks = peaks_of_gpu(catalog, calls->device);
    enum peak_unit unit = products_unit(calls->product, &peaks, products_bar_tf32(catalog));
    double per_second = ratio(calls->count, calls->ns) * (double)NS_PER_S;
    double rate = per_second * (double)calls->product->operations;

    calls->operations = (double)calls->count * (double)calls->product->operations;
    calls->unit = unit != PEAK_UNITS && calls->product->kind != PRODUCT_FUSED && rate > 0 &&
                          rate <= peaks.operations[unit]
                      ? unit
                      : PEAK_UNITS;
    if (calls->unit != PEAK_UNITS)
        calls->unit_share = rate / peaks.operations[unit];
    if (peaks.memory_bytes > 0)
        calls->memory_share = per_second * (double)calls->product->bytes / peaks.memory_bytes;
}

/* A transform passes over its data several times, in kernels that may weigh alike. */
static void add_to_kernel(struct kernel_products *kernel, const struct product_calls *calls)
{
    uint64_t ns = calls->main_part->ns;

    kernel->operations += calls->operations;
    if (calls->unit == PEAK_UNITS || calls->product->kind == PRODUCT_TRANSFORM ||
        ns < calls->ns / 4 * 3 || (kernel->ns && kernel->unit != calls->unit))
        return;
    kernel->ns += ns;
    kernel->unit = calls->unit;
    kernel->unit_share += (calls->unit_share - kernel->unit_share) * ratio(ns, kernel->ns);
    kernel->memory_share += (calls->memory_share - kernel->memory_share) * ratio(ns, kernel->ns);
}

static void finish(void *state, struct replay *replay)
{
    struct products *products = state;

    gather(products, replay);
    VEC_EACH(each, products->calls) {
        struct product_calls *calls = *each;

        measure(calls, &replay->catalog);
        add_to_kernel(
            SIDE_ENTRY(&replay->arena, products->by_kernel, calls->main_part->kernel->index),
            calls);
        products->operations += calls->operations;
        products->ns += calls->ns;
    }
}

/* Two may become one, if the program's binary has gone since. */
static void carry_part(struct carry *carry, struct products *products, size_t index)
{
    struct product_part saved =
        carry->is_loading ? (struct product_part){0} : *products->parts.at[index];

    if (!CARRY(carry, product_part, .product = &saved.product, .device = &saved.device,
               .kernel = &saved.kernel, .stack = &saved.stack, .opened = &saved.opened,
               .ns = &saved.ns) ||
        !carry->is_loading)
        return;

    struct product_part *part = part_of(products, carry->arena, saved);

    part->opened += saved.opened;
    part->ns += saved.ns;
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct products *products = state;

    (void)replay;
    CARRY_LIST(carry, products.parts, index, products->parts.count, CARRY_MAX_INDEX, NULL)
        carry_part(carry, products, index);
}

const struct analysis products_analysis = {ON(RECORD_KERNEL),    observe,
                                           .finish = finish,     .name = "products",
                                           .carry = carry_state, .measured = MEASURED_PRODUCTS};
