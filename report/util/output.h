/* An output file that appears whole or not at all, and never replaces a trace. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *file;
    const char *path;
    char *draft; /* NULL when writing straight to `file` */
};

/* NULL or "-" is standard output. These complain when they return false. */
bool output_open(struct output *output, const char *path);
bool output_close(struct output *output, bool is_good);
