/* Function names from an ELF file without debug information. */
#pragma once

#include "report/symbols/spans.h"

#include <gelf.h>

/* Our own sorted index: libdw's lookup walks the whole table, which takes long in libtorch. */
void elf_index_functions(struct address_spans *functions, struct arena *arena, Elf *elf);

/*
 * In a stripped program, the static CUDA runtime looks like the user's own code. But each of its
 * public functions refers to its own name, to pass it to tools. Returns that name, or NULL.
 */
const char *elf_runtime_function_at(Elf *elf, uint64_t address);
