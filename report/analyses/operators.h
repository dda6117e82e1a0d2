/* Kernel time by what it was for: a framework's operator, a library's call, or else a line. */
#pragma once

#include "report/analyses/analysis.h"

struct operator_time {
    const char *name; /* NULL for a line that launches kernels itself */
    uint64_t launches, ns;
};

/* One operator at one line. */
struct operator_use {
    struct operator_time *whole;
    const struct stack *stack;
    uint64_t launches, ns;
};

struct last_operator {
    uint64_t stack;
    struct operator_use *use;
};

struct operator_times {
    VEC(struct operator_time *) names;
    VEC(struct operator_use *) uses;
    uint64_t named_ns;
    bool is_sampled; /* some launch's stack was not taken */
    struct map by_name, by_line, by_stack;
    SIDE_TABLE(struct last_operator) by_shape;
};

extern const struct analysis operators_analysis;
