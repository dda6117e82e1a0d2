/* Attention, as its matrix products show it. Any of them may be NULL. */
#pragma once

#include "report/input/catalog.h"

/* Whether its result is larger than its operands, with heads that a fused kernel can take. */
bool attention_makes_scores(const struct record_product *product);

/* Whether an operand of `product` has the shape of the result of `scores`. */
bool attention_reads_scores(const struct record_product *product,
                            const struct record_product *scores);

/* How long a fused kernel would take for this product's part. 0 if the GPU's peaks are not known.
 */
uint64_t attention_fused_ns(const struct record_product *product, const struct catalog *catalog,
                            uint64_t device);
