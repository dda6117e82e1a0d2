/* The limits of `cuprof diff --fail-if`, such as `peak_bytes>+5%` or `launches<1000`. */
#pragma once

#include "report/tables/comparison.h"

struct limit {
    const char *text;
    enum metric metric;
    bool is_upper, is_inclusive;
    int sign;     /* +1 or -1 from the earlier run's value; 0 for a fixed limit */
    double share; /* of the earlier value, when is_share */
    bool is_share;
    uint64_t amount;
};

/* A mistake is a usage error. */
struct limit limit_parse(const char *text);
bool limit_is_passed(const struct limit *limit, uint64_t before, uint64_t after);
