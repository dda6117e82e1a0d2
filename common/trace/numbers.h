/* What follows from a type of number. */
#pragma once

#include "common/trace/values.h"

#include <stdbool.h>

/* 0 for NUMBER_OTHER. */
static inline unsigned number_bits(enum number_type type)
{
    static const uint8_t bits[NUMBER_TYPES] = {
        [NUMBER_FP4] = 4,
        [NUMBER_FP8] = 8,
        [NUMBER_INT8] = 8,
        [NUMBER_HALF] = 16,
        [NUMBER_BFLOAT] = 16,
        [NUMBER_FLOAT] = 32,
        [NUMBER_INT32] = 32,
        [NUMBER_DOUBLE] = 64,
        [NUMBER_COMPLEX_HALF] = 32,
        [NUMBER_COMPLEX_BFLOAT] = 32,
        [NUMBER_COMPLEX_FLOAT] = 64,
        [NUMBER_COMPLEX_DOUBLE] = 128,
    };

    return bits[type];
}

/* The type of a complex number's parts. Any other type is its own. */
static inline enum number_type number_part(enum number_type type)
{
    return type >= NUMBER_COMPLEX_HALF && type <= NUMBER_COMPLEX_DOUBLE
               ? (enum number_type)(type - NUMBER_COMPLEX_HALF + NUMBER_HALF)
               : type;
}

static inline bool number_is_complex(enum number_type type)
{
    return number_part(type) != type;
}
