/*
 * Cuts one kernel's part out of a cubin's DWARF line table. The whole table is of no use to a
 * reader: every function in it starts at address 0, and numbers its rows from 1. Any thread.
 *
 * Only a kernel's own code is covered. For functions that were not inlined, ptxas writes rows with
 * the wrong file and the wrong caller.
 */
#pragma once

#include "collector/code/cubin_file.h"

struct kernel_line_table {
    uint8_t *bytes; /* the caller frees them */
    size_t size;
    uint64_t code_size; /* functions that the kernel calls may follow its own code */
};

/* No bytes if the symbol is no kernel, has no lines, or if the cubin is laid out otherwise. */
struct kernel_line_table line_table_cut(const struct cubin_view *cubin, uint32_t symbol);
