/* Source lines and inlined frames, from DWARF. One thread at a time. */
#pragma once

#include "report/symbols/binary.h"

#include <libelf.h>

struct lines;

/* NULL if the file has no debug information. */
struct lines *lines_open(struct arena *arena, Elf *elf);
void lines_close(struct lines *lines);

/* Appends nothing if the address is not covered. */
void lines_resolve(struct lines *lines, uint64_t address, struct symbols *out);
