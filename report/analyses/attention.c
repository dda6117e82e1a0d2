#include "report/analyses/attention.h"

#include "common/util/clock.h"
#include "report/analyses/peaks.h"

enum { WIDEST_HEAD = 256 };

/*
 * The shares of a peak that fused kernels reach, counting only the operations that they replace.
 * For floats there is no flash attention, and PyTorch's kernel is no quicker with TF32 allowed.
 */
#define HALF_SHARE 0.35
#define FLOAT_SHARE 0.42

static bool is_of_matrices(const struct record_product *product)
{
    return product && product->kind == PRODUCT_MATRICES;
}

bool attention_makes_scores(const struct record_product *product)
{
    return is_of_matrices(product) && product->k <= WIDEST_HEAD && product->k < product->m &&
           product->k < product->n &&
           (product->input == NUMBER_HALF || product->input == NUMBER_BFLOAT ||
            product->input == NUMBER_FLOAT);
}

static bool has_sides(const struct record_product *scores, uint64_t one, uint64_t other)
{
    return (scores->m == one && scores->n == other) || (scores->m == other && scores->n == one);
}

bool attention_reads_scores(const struct record_product *product,
                            const struct record_product *scores)
{
    return is_of_matrices(product) && scores && product->batch == scores->batch &&
           ((has_sides(scores, product->m, product->k) && product->n <= WIDEST_HEAD) ||
            (has_sides(scores, product->n, product->k) && product->m <= WIDEST_HEAD));
}

uint64_t attention_fused_ns(const struct record_product *product, const struct catalog *catalog,
                            uint64_t device)
{
    struct peaks peaks = peaks_of_gpu(catalog, device);
    double rate = product->input == NUMBER_FLOAT ? FLOAT_SHARE * peaks.operations[PEAK_FLOAT]
                                                 : HALF_SHARE * peaks.operations[PEAK_TENSOR_HALF];

    return rate > 0 ? (uint64_t)((double)product->operations / rate * (double)NS_PER_S) : 0;
}
