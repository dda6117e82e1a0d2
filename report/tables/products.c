/* The calls of cuBLAS, cuDNN and cuFFT. */
#include "report/tables/table.h"

#include <string.h>

static const char *unit_name(enum peak_unit unit)
{
    return unit == PEAK_UNITS    ? NULL
           : unit == PEAK_FLOAT  ? "fp32"
           : unit == PEAK_DOUBLE ? "fp64"
                                 : "tensor";
}

/* One call of cuDNN's does every kind of work, so the text names the kind. */
static const char *name_words(const struct catalog *catalog, const struct record_product *product)
{
    static const char *const kinds[PRODUCT_KINDS] = {[PRODUCT_CONVOLUTION] = "convolution",
                                                     [PRODUCT_DATA_GRADIENT] = "data gradient",
                                                     [PRODUCT_FILTER_GRADIENT] = "filter gradient",
                                                     [PRODUCT_FUSED] = "fused products"};

    return kinds[product->kind] ? kinds[product->kind]
                                : catalog_string_or(catalog, product->call, "(unnamed)");
}

/* Without a convolution's output, to fit a line. */
static const char *short_shape(struct arena *arena, const char *shape)
{
    const char *output = shape ? strstr(shape, " = ") : NULL;

    return output ? arena_format(arena, "%.*s", (int)(output - shape), shape) : shape;
}

static void add_calls(struct table *table, const struct catalog *catalog,
                      const struct product_calls *calls)
{
    const struct record_product *product = calls->product;
    const struct stack *stack = calls->main_part->stack;
    const struct frame *frame = stack->line->location.frame;
    double rate = calls->ns ? calls->operations / (double)calls->ns * (double)NS_PER_S : 0;
    const char *name = name_words(catalog, product);
    uint64_t operations;
    bool is_exact = !__builtin_mul_overflow(calls->count, product->operations, &operations);

    TABLE_ROW(
        table, calls->ns,
        text(stack->line->location.is_trial ? arena_format(table->arena, "%s (trials)", name)
                                            : name),
        text(short_shape(table->arena, catalog_string(catalog, product->shape))),
        text(catalog_string_or(catalog, product->call, "(unnamed)")),
        text(products_shape_words(table->arena, catalog, product)),
        text(products_type_words(table->arena, product)), number(calls->count),
        maybe(is_exact && product->shape, operations), number(calls->ns), real(rate > 0, rate),
        real(rate > 0, rate / 1e12), real(calls->unit != PEAK_UNITS, calls->unit_share),
        text(unit_name(calls->unit)), number(calls->device),
        text(frame ? frame_label(table->arena, frame) : stack->line->label), stack_cell(stack));
}

void table_products(struct table *table, const struct model *model)
{
    enum { TELLING_PERCENT = 5 };
    const struct products *products = &model->products;

    TABLE_COLUMNS(table, {NULL, "Products"}, {NULL, "shape"}, {"call"}, {"shape"}, {"type", "type"},
                  {"count", "calls", AS_COUNT}, {"operations", NULL, AS_COUNT},
                  {"total_ns", "total", AS_TIME}, {"operations_per_second", NULL, AS_REAL},
                  {NULL, "TFLOP/s", AS_REAL}, {"peak_share", "of peak", AS_SHARE}, {"unit"},
                  {"device", NULL, AS_ID}, {"site"}, {"stack", NULL, AS_STACK});
    table->is_measured =
        replay_saw_gpu(model->replay) && replay_measured(model->replay, MEASURED_PRODUCTS);
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU);
    table->is_dull = products->ns <= scaled(model->kernels.ns, TELLING_PERCENT, 100);
    VEC_EACH(calls, products->calls)
        add_calls(table, &model->replay->catalog, *calls);
}
