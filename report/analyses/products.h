/* The calls of cuBLAS, cuDNN and cuFFT: what each computed, and how near the GPU's peak. */
#pragma once

#include "report/analyses/analysis.h"
#include "report/analyses/peaks.h"

/* One kernel's part in the calls of a product_calls. */
struct product_part {
    uint64_t product, device;
    const struct kernel *kernel;
    const struct stack *stack;
    uint64_t opened, ns; /* `opened` counts the calls whose first kernel it was */
};

/* The calls with one shape, at one line, for one GPU. */
struct product_calls {
    const struct record_product *product;
    uint64_t device, count, ns;
    const struct product_part *main_part; /* the longest */
    double operations;                    /* 0 if they are not known */
    enum peak_unit unit;                  /* that did them; PEAK_UNITS if that is not known */
    double unit_share, memory_share;      /* of the peaks; 0 if they are not known */
};

/*
 * Of the calls in which a kernel is the main part. `ns` is its time in those whose unit is known,
 * and the shares are means over that time, so they speak for the kernel if that is most of its own.
 * The memory's share counts each operand once.
 */
struct kernel_products {
    double operations;
    uint64_t ns;
    enum peak_unit unit;
    double unit_share, memory_share;
};

struct products {
    VEC(struct product_part *) parts;
    struct map by_key;

    /* Once finished. */
    VEC(struct product_calls *) calls;
    SIDE_TABLE(struct kernel_products) by_kernel;
    double operations;
    uint64_t ns;
};

/* The operations of the call that this kernel is the first of, or else 0. */
uint64_t products_begun_by(const struct catalog *catalog, const struct event *kernel);

/* Whether a variable keeps NVIDIA's libraries from using TF32, whatever they are asked for. */
bool products_bar_tf32(const struct catalog *catalog);

/* The unit that this product is expected to run on, or PEAK_UNITS. */
enum peak_unit products_unit(const struct record_product *product, const struct peaks *peaks,
                             bool is_tf32_barred);

/* "float32", "float32 as tf32", "int8 to int32". */
const char *products_type_words(struct arena *arena, const struct record_product *product);

/* "4096x4096x1024 TN", with the direction of a convolution's gradient. NULL if it is not known. */
const char *products_shape_words(struct arena *arena, const struct catalog *catalog,
                                 const struct record_product *product);

extern const struct analysis products_analysis;
