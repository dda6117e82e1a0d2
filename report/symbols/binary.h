/*
 * Executables and libraries on disk. Each is opened once for all traces and threads, and what it
 * returns lasts until binaries_close.
 */
#pragma once

#include "report/symbols/symbol.h"

struct binary_identity {
    const char *path, *build_id;
    uint64_t size, modified;
};

struct binary;

/* `with_lines` is false for libraries whose lines are never shown. */
struct binary *binary_open(const struct binary_identity *identity, bool with_lines);

/* NULL, or why it gives no lines: it is missing, or it or its debug file is of another build. */
const char *binary_problem(const struct binary *binary);

const struct symbols *binary_resolve(struct binary *binary, uint64_t address);
void binaries_close(void);
