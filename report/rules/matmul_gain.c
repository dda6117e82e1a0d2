#include "report/rules/matmul_gain.h"

#include "common/trace/numbers.h"

/* Measured with cuBLAS and cuDNN on an H200; docs/products.md has the figures. */
#define START_NS 5e3
#define PRODUCT_SHARE 0.72
#define CONVOLUTION_SHARE 0.5
#define MEMORY_SHARE 0.78
/* A convolution's data is often turned into another layout first. */
#define CONVOLUTION_PASSES 1.5
/* Columns that are not aligned are loaded one element at a time, whatever the tensor cores. */
#define MISALIGNED_PER_CYCLE 512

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

    if (product->kind == PRODUCT_TRANSFORM || product->kind == PRODUCT_FUSED ||
        !fills_tiles(product) || unit == PEAK_UNITS || type == NUMBER_DOUBLE)
        return MATMUL_SOUND;
    if (product->math == MATH_PEDANTIC)
        return MATMUL_PEDANTIC;
    if (unit != PEAK_FLOAT)
        return is_misaligned(product) ? MATMUL_MISALIGNED : MATMUL_SOUND;
    if (type != NUMBER_FLOAT)
        return MATMUL_SOUND;
    return product->kind == PRODUCT_MATRICES ? MATMUL_FLOATS : MATMUL_FLOAT_CONVOLUTION;
}

static enum peak_unit mended_unit(const struct record_product *product, const struct peaks *peaks)
{
    struct record_product mended = *product;

    if (product->math == MATH_USUAL || product->math == MATH_PEDANTIC ||
        product->math == MATH_NO_TENSOR_CORES)
        mended.math = MATH_AS_TF32;
    return products_unit(&mended, peaks, false);
}

struct matmul_remedy matmul_gain_remedy(const struct record_product *product,
                                        const struct catalog *catalog, uint64_t device)
{
    const struct record_device *facts = catalog_device(catalog, device);
    struct peaks peaks = peaks_of_gpu(catalog, device);
    enum matmul_fault fault =
        fault_of(product, products_unit(product, &peaks, products_bar_tf32(catalog)));
    enum peak_unit unit = mended_unit(product, &peaks);

    if (fault == MATMUL_SOUND || unit == PEAK_FLOAT || unit == PEAK_UNITS ||
        peaks.memory_bytes <= 0)
        return (struct matmul_remedy){MATMUL_SOUND};

    bool is_product = product->kind == PRODUCT_MATRICES;
    double rate = peaks.operations[unit] * (is_product ? PRODUCT_SHARE : CONVOLUTION_SHARE);
    double misaligned_rate =
        MISALIGNED_PER_CYCLE * 1e3 * (double)facts->clock_khz * (double)facts->multiprocessors;

    if (fault != MATMUL_MISALIGNED && is_misaligned(product) && misaligned_rate < rate)
        rate = misaligned_rate;

    double computing = (double)product->operations / rate;
    double moving = (double)product->bytes / (peaks.memory_bytes * MEMORY_SHARE);
    double seconds = !is_product          ? computing + CONVOLUTION_PASSES * moving
                     : computing > moving ? computing
                                          : moving;
    double ns = START_NS + seconds * (double)NS_PER_S;

    return ns < (double)TRACE_MAX_AMOUNT ? (struct matmul_remedy){fault, (uint64_t)ns}
                                         : (struct matmul_remedy){MATMUL_SOUND};
}
