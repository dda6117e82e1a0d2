/*
 * Sizes, times and switches as people type them. Independent of the locale, which belongs to the
 * profiled program. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `512M`, `512MiB`, `512 mb`, `1.5G`. Every unit is a power of 1024; a bare number is bytes. */
bool units_parse_size(const char *text, uint64_t *bytes);

/* `200ms`, `2s`, `1.5 min`. A bare number is seconds. */
bool units_parse_time(const char *text, uint64_t *ns);

/* The same, for a figure that is named in nanoseconds: so is a bare number. */
bool units_parse_nanoseconds(const char *text, uint64_t *ns);

/* `25%`, as a fraction. */
bool units_parse_percent(const char *text, double *fraction);

/* A whole number. Commas and underscores may group thousands. */
bool units_parse_count(const char *text, uint64_t *count);

bool units_parse_switch(const char *text, bool *on);

/* The position of `text` in a NULL-ended list, whatever its case and outer spaces; or -1. */
int units_parse_word(const char *text, const char *const *words);
