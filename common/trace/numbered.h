/* Names that differ only in their numbers, such as "step 1" and "step 2", share one pattern. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Past this many names of one pattern, the pattern stands for all of them. */
enum { NUMBERED_MOST_NAMES = 128, NUMBERED_PATTERN_SIZE = 512 };

/* Writes the name, cut to fit, with a '#' for each run of digits. Returns whether it had any. */
static inline bool numbered_pattern(const char *name, char pattern[NUMBERED_PATTERN_SIZE])
{
    bool has_digits = false, was_digit = false;
    size_t size = 0;

    for (; *name && size + 1 < NUMBERED_PATTERN_SIZE; name++) {
        bool is_digit = *name >= '0' && *name <= '9';

        if (!is_digit)
            pattern[size++] = *name;
        else if (!was_digit)
            pattern[size++] = '#';
        has_digits |= was_digit = is_digit;
    }
    pattern[size] = '\0';
    return has_digits;
}
