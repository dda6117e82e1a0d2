/*
 * The GPU code that the process has loaded, and which functions each piece holds. Small cubins are
 * copied. A large one, as a library's is, is read only if one of its kernels comes to matter, and
 * is lost if it was unloaded before that. Any thread.
 */
#pragma once

#include "collector/code/cubin_file.h"

#include <stdatomic.h>

struct cubin_function {
    uint64_t name; /* its hash */
    uint32_t symbol, size;
    struct function_needs needs;
};

struct cubin {
    struct cubin *next;
    uint32_t number; /* counts up from 1 */
    uint64_t hash;
    _Atomic uint64_t crc; /* by which PC samples name it */
    struct byte_run bytes;
    bool is_copy, has_lines; /* the second is looked for only at level 3 */
    size_t count;
    struct cubin_function functions[];
};

/* While the bytes are valid. Returns NULL if there is no room to note them. */
struct cubin *cubins_keep(const void *bytes, size_t size);

const struct cubin *cubins_with_crc(uint64_t crc);

/* NULL if there is none, or if several functions that differ could be meant. */
const struct cubin_function *cubins_find_kernel(uint64_t name, uint32_t registers,
                                                const struct cubin **cubin);
const struct cubin_function *cubins_find_in(const struct cubin *cubin, uint64_t name);

/* Empty if they are gone. Give them back either way. */
struct byte_run cubins_borrow(const struct cubin *cubin);
void cubins_give_back(const struct cubin *cubin, struct byte_run bytes);
