/* Bitwise logic, comparisons and choices in a warp's lanes. */
#pragma once

#include "report/code/operation.h"

void warp_logic(struct operation *op);
void warp_combine_predicates(struct operation *op);
void warp_compare(struct operation *op);
void warp_choose(struct operation *op, const struct lane_values *first,
                 const struct lane_values *second, struct lane_truths takes_first);
void warp_least_or_most(struct operation *op, const struct lane_values *first,
                        const struct lane_values *second, bool is_signed);
void warp_unpack_predicates(struct operation *op);
