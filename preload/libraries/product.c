#include "preload/libraries/product.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/trace/numbers.h"
#include "common/util/heat.h"
#include "preload/libraries/nvidia_values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* docs/products.md states this. */
enum { MOST_PRODUCTS = 1 << 16 };

enum { SHAPE_SIZE = 160 };

enum number_type product_number_type(int cuda_type)
{
    static const uint8_t types[] = {
        [CUDA_R_16F] = NUMBER_HALF,          [CUDA_R_16BF] = NUMBER_BFLOAT,
        [CUDA_R_32F] = NUMBER_FLOAT,         [CUDA_R_64F] = NUMBER_DOUBLE,
        [CUDA_C_16F] = NUMBER_COMPLEX_HALF,  [CUDA_C_16BF] = NUMBER_COMPLEX_BFLOAT,
        [CUDA_C_32F] = NUMBER_COMPLEX_FLOAT, [CUDA_C_64F] = NUMBER_COMPLEX_DOUBLE,
        [CUDA_R_8I] = NUMBER_INT8,           [CUDA_R_8U] = NUMBER_INT8,
        [CUDA_R_32I] = NUMBER_INT32,         [CUDA_R_8F_E4M3] = NUMBER_FP8,
        [CUDA_R_8F_E5M2] = NUMBER_FP8,       [CUDA_R_4F_E2M1] = NUMBER_FP4,
    };

    return (unsigned)cuda_type < sizeof types ? types[cuda_type] : NUMBER_OTHER;
}

int library_forward(const struct library_call *call)
{
    const word *w = call->words;

    return ((int (*)(ABI_PARAMETERS, word, word, word, word, word, word, word, word,
                     word))call->binding->address)(
        w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13],
        w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21], w[22]);
}

static uint64_t elements(const uint64_t *sizes, size_t rank)
{
    uint64_t count = 1;

    for (size_t i = 0; i < rank; i++)
        count *= sizes[i];
    return count;
}

static uint64_t bytes_of(uint64_t count, enum number_type type)
{
    return count * number_bits(type) / 8;
}

static void append_sizes(char shape[SHAPE_SIZE], const char *before, const uint64_t *sizes,
                         size_t rank)
{
    for (size_t i = 0; i < rank; i++)
        snprintf(shape + strlen(shape), SHAPE_SIZE - strlen(shape), "%s%" PRIu64, i ? "x" : before,
                 sizes[i]);
}

static void describe_matrices(const struct product_arguments *product, struct record_product *out,
                              char shape[SHAPE_SIZE])
{
    uint64_t m = out->m = product->matrices.m, n = out->n = product->matrices.n,
             k = out->k = product->matrices.k, batch = out->batch = product->matrices.batch;

    out->operations = (number_is_complex(product->input) ? 8 : 2) * m * n * k * batch;
    out->bytes = batch * (bytes_of((m + n) * k, product->input) + bytes_of(m * n, product->output));
    snprintf(shape, SHAPE_SIZE, "%" PRIu64 "x%" PRIu64 "x%" PRIu64 " %.2s", m, n, k,
             product->transposes);
    append_sizes(shape, ", batch ", &batch, batch > 1);
}

/* The gradient computes the scores again, and then one product for each operand of the two. */
struct fused_products product_of_attention(struct attention attention)
{
    uint64_t by_keys = attention.is_gradient ? 3 : 1, by_values = attention.is_gradient ? 2 : 1;

    return (struct fused_products){
        attention.queries,
        attention.keys,
        attention.depth,
        attention.heads,
        by_keys + by_values,
        2 * attention.heads * attention.queries * attention.keys *
            (by_keys * attention.depth + by_values * attention.value_depth)};
}

static void describe_fused(const struct fused_products *fused, struct record_product *out,
                           char shape[SHAPE_SIZE])
{
    out->m = fused->m;
    out->n = fused->n;
    out->k = fused->k;
    out->batch = fused->batch;
    out->operations = fused->operations;
    append_sizes(shape, "", (uint64_t[]){fused->m, fused->n, fused->k}, 3);
    append_sizes(shape, ", batch ", &fused->batch, fused->batch > 1);
    append_sizes(shape, ", fused ", &fused->count, fused->count > 1);
}

/* As the matrix products that it equals: one for each group and each pixel of the filter. */
static void describe_convolution(const struct product_arguments *product,
                                 struct record_product *out, char shape[SHAPE_SIZE])
{
    const uint64_t *x = product->tensors[TENSOR_X], *w = product->tensors[TENSOR_W],
                   *y = product->tensors[TENSOR_Y];
    size_t rank = product->rank;
    uint64_t groups = x[1] / w[1], taps = elements(w + 2, rank - 2);

    out->m = y[0] * elements(y + 2, rank - 2);
    out->n = w[0] / groups;
    out->k = w[1];
    out->batch = groups * taps;
    out->operations = 2 * elements(y, rank) * w[1] * taps;
    out->bytes = bytes_of(elements(x, rank) + elements(w, rank), product->input) +
                 bytes_of(elements(y, rank), product->output);
    append_sizes(shape, "", x, rank);
    append_sizes(shape, " * ", w, rank);
    append_sizes(shape, " = ", y, rank);
}

/* One binary digit at a time, since the library links no libm. */
static double binary_logarithm(uint64_t number)
{
    int whole = 63 - __builtin_clzll(number | 1);
    double result = whole, rest = (double)number / (double)(UINT64_C(1) << whole);

    for (int digit = 1; digit <= 48; digit++) {
        rest *= rest;
        if (rest >= 2) {
            rest /= 2;
            result += 1 / (double)(UINT64_C(1) << digit);
        }
    }
    return result;
}

/* By the convention of FFTW's benchmarks: 5 N log2 N, and half that with real data. */
static void describe_transform(const struct product_arguments *product, struct record_product *out,
                               char shape[SHAPE_SIZE])
{
    uint64_t points = out->m = elements(product->transform.sizes, product->rank);
    bool is_complex = number_is_complex(product->input) && number_is_complex(product->output);
    double each = (is_complex ? 5 : 2.5) * (double)points * binary_logarithm(points);
    enum number_type type = number_is_complex(product->input) ? product->input : product->output;

    out->batch = product->transform.batch;
    out->operations = (uint64_t)(each + 0.5) * out->batch;
    out->bytes = (is_complex ? 2 : 1) * bytes_of(points * out->batch, type);
    append_sizes(shape, "", product->transform.sizes, product->rank);
    append_sizes(shape, ", batch ", &out->batch, out->batch > 1);
}

/* Past the limit, a product keeps only its call and its types. */
COLD static uint32_t define(uint64_t key, const char *call, const struct product_arguments *product)
{
    static _Atomic uint64_t defined;
    struct record record = {RECORD_PRODUCT, .product = {.call = intern_string(call),
                                                        .kind = product->kind,
                                                        .input = product->input,
                                                        .output = product->output,
                                                        .math = product->math}};
    char shape[SHAPE_SIZE] = "";
    uint64_t number = defined++;

    if (number == MOST_PRODUCTS)
        note_write(NOTE_OTHER,
                   "libraries were called with over %d shapes; calls with later ones are counted "
                   "and timed, but have no shape or operations",
                   MOST_PRODUCTS);
    if (number >= MOST_PRODUCTS)
        return intern_record(&record);
    if (product->kind == PRODUCT_MATRICES)
        describe_matrices(product, &record.product, shape);
    else if (product->kind == PRODUCT_TRANSFORM)
        describe_transform(product, &record.product, shape);
    else if (product->kind == PRODUCT_FUSED)
        describe_fused(&product->fused, &record.product, shape);
    else
        describe_convolution(product, &record.product, shape);
    record.product.alignment = product->alignment;
    record.product.shape = intern_string(shape);
    return intern_add(key, &record);
}

void product_begin(const char *call, const struct product_arguments *product)
{
    size_t used = product->kind == PRODUCT_MATRICES
                      ? offsetof(struct product_arguments, matrices) + sizeof product->matrices
                      : sizeof *product;
    uint64_t key = hash_bytes(product, used, (uintptr_t)call);
    uint32_t id = intern_find(key);

    if (SELDOM(!id) && recorder_is_open()) {
        int saved = errno;

        id = define(key, call, product);
        errno = saved;
    }
    this_thread.product = id ? id | PRODUCT_IS_NEW : 0;
}

int product_run(const struct library_call *call, const struct product_arguments *product)
{
    product_begin(call->binding->function->name, product);
    return library_forward(call);
}
