#include "report/rules/matmul_gain.h"

#include "common/trace/numbers.h"

#include <math.h>
#include <string.h>

/* Shares of the peaks that cuBLAS and cuDNN reach on Hopper. docs/products.md tests the outcome. */
#define START_NS 5e3
#define PRODUCT_SHARE 0.72
#define CONVOLUTION_SHARE 0.5
#define ATTENTION_SHARE 0.45
#define MEMORY_SHARE 0.78
/* A convolution's data is often turned into another layout first. */
#define CONVOLUTION_PASSES 1.5
/* Columns that are not aligned are loaded one element at a time, which sets a lower peak. */
#define MISALIGNED_PER_CYCLE 700

enum { ALIGNED_BYTES = 16 };

/* Tensor cores work on tiles, and the libraries do not use them for what would fill little of one.
 */
static bool fills_tiles(const struct record_product *product)
{
    enum { THINNEST = 8, SHALLOWEST = 16, SMALLEST_RESULT = 64 * 64, FEWEST_CHANNELS = 32 };

    if (product->kind != PRODUCT_MATRICES)
        return smaller(product->n, product->k) >= FEWEST_CHANNELS;
    return smaller(product->m, product->n) >= THINNEST && product->k >= SHALLOWEST &&
           product->m * product->n >= SMALLEST_RESULT;
}

static bool is_misaligned(const struct record_product *product)
{
    return product->kind == PRODUCT_MATRICES && product->alignment < ALIGNED_BYTES;
}

static enum matmul_fault fault_of(const struct record_product *product, enum peak_unit unit)
{
    enum number_type type = number_part((enum number_type)product->input);

    if (product->kind == PRODUCT_FUSED)
        return product->input == NUMBER_FLOAT ? MATMUL_UNMIXED : MATMUL_SOUND;
    if (product->kind == PRODUCT_TRANSFORM || !fills_tiles(product) || unit == PEAK_UNITS ||
        type == NUMBER_DOUBLE)
        return MATMUL_SOUND;
    if (product->math == MATH_PEDANTIC)
        return MATMUL_PEDANTIC;
    if (unit != PEAK_FLOAT && is_misaligned(product))
        return MATMUL_MISALIGNED;
    if (unit == PEAK_TENSOR_TF32 && product->input == NUMBER_FLOAT)
        return product->kind == PRODUCT_MATRICES && product->batch == 1 ? MATMUL_UNMIXED
                                                                        : MATMUL_SOUND;
    if (unit != PEAK_FLOAT || type != NUMBER_FLOAT)
        return MATMUL_SOUND;
    return product->kind == PRODUCT_MATRICES ? MATMUL_FLOATS : MATMUL_FLOAT_CONVOLUTION;
}

static enum peak_unit mended_unit(const struct record_product *product, enum matmul_fault fault,
                                  const struct peaks *peaks)
{
    struct record_product mended = *product;

    if (fault == MATMUL_UNMIXED)
        mended.math = MATH_AS_BFLOAT;
    else if (product->math == MATH_USUAL || product->math == MATH_PEDANTIC ||
             product->math == MATH_NO_TENSOR_CORES)
        mended.math = MATH_AS_TF32;
    return products_unit(&mended, peaks, false);
}

/*
 * Autocast converts a layer's weights for its forward product, whose first factor they are, and
 * converts their gradient back, which is a result. The transposes tell those two apart.
 */
static double converted_elements(const struct record_product *product, const char *shape)
{
    return strstr(shape, " TN")   ? (double)product->m * (double)product->k
           : strstr(shape, " NT") ? (double)product->m * (double)product->n
                                  : 0;
}

/* Attention passes over its queries, keys, values and result, and its gradient over as many more.
 */
static double attention_elements(const struct record_product *product)
{
    enum { MEAN_PASSES = 3 };

    return MEAN_PASSES * ((double)product->m + (double)product->n) * (double)product->k *
           (double)product->batch;
}

static double seconds_of(const struct record_product *product, enum matmul_fault fault,
                         const char *shape, double peak, double bandwidth)
{
    enum { HALF = 2, FLOAT = 4 };
    double operations = (double)product->operations, bytes = (double)product->bytes;

    if (product->kind == PRODUCT_FUSED)
        return operations / (peak * ATTENTION_SHARE) +
               HALF * attention_elements(product) / bandwidth;
    if (product->kind != PRODUCT_MATRICES)
        return operations / (peak * CONVOLUTION_SHARE) + CONVOLUTION_PASSES * bytes / bandwidth;
    if (fault != MATMUL_UNMIXED)
        return fmax(operations / (peak * PRODUCT_SHARE), bytes / bandwidth);
    return fmax(operations / (peak * PRODUCT_SHARE), bytes * HALF / FLOAT / bandwidth) +
           (FLOAT + HALF) * converted_elements(product, shape) / bandwidth;
}

struct matmul_remedy matmul_gain_remedy(const struct record_product *product,
                                        const struct catalog *catalog, uint64_t device)
{
    const struct record_device *facts = catalog_device(catalog, device);
    struct peaks peaks = peaks_of_gpu(catalog, device);
    enum matmul_fault fault =
        fault_of(product, products_unit(product, &peaks, products_bar_tf32(catalog)));
    enum peak_unit unit = mended_unit(product, fault, &peaks);

    if (fault == MATMUL_SOUND || unit == PEAK_FLOAT || unit == PEAK_UNITS ||
        peaks.memory_bytes <= 0 || !product->operations)
        return (struct matmul_remedy){MATMUL_SOUND};

    double peak = peaks.operations[unit];

    if (fault != MATMUL_MISALIGNED && is_misaligned(product))
        peak = fmin(peak, MISALIGNED_PER_CYCLE * 1e3 * (double)facts->clock_khz *
                              (double)facts->multiprocessors);

    double ns =
        START_NS + (double)NS_PER_S * seconds_of(product, fault,
                                                 catalog_string_or(catalog, product->shape, ""),
                                                 peak, peaks.memory_bytes * MEMORY_SHARE);

    return ns < (double)TRACE_MAX_AMOUNT ? (struct matmul_remedy){fault, (uint64_t)ns}
                                         : (struct matmul_remedy){MATMUL_SOUND};
}
