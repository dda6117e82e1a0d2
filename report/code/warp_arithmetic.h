/* Sums, products, shifts and divisions of the integers in a warp's lanes. */
#pragma once

#include "report/code/operation.h"

struct term {
    const struct lane_values *values;
    bool is_negated;
};

void warp_add(struct operation *op, struct term first, struct term second, struct term third,
              bool is_wide);
void warp_multiply_and_add(struct operation *op);
void warp_shift_and_add(struct operation *op);
void warp_shift(struct operation *op);
void warp_permute(struct operation *op);
bool warp_divide(const struct operation *op, uint64_t source, uint64_t *result);
