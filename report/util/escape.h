/* Text from a program or a trace, written so that it stays text wherever it goes. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum escape_for {
    FOR_TERMINAL, /* control characters and bad UTF-8 become \xNN */
    FOR_JSON,     /* inside quotes; also safe inside a script element */
    FOR_HTML,
    FOR_CSV,    /* inside quotes */
    FOR_FOLDED, /* as for a terminal, with no semicolon */
    FOR_UTF8,   /* only made valid */
};

void escape_write(FILE *out, const char *text, enum escape_for target);

/* The caller frees it. */
char *escape_copy(const char *text, enum escape_for target);

/* Terminal columns that the text takes once escaped. */
size_t escape_width(const char *text);

/* For a terminal, in at most `width` columns: "..." replaces the middle. Returns the columns used.
 */
size_t escape_fit(FILE *out, const char *text, size_t width);

/* "cuprof: ..." on standard error, escaped. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
