/* Source lines and inlined frames, from DWARF. One thread at a time. */
#pragma once

#include "report/symbols/symbol.h"

#include <libelf.h>

struct dwarf_lines;

bool dwarf_lines_exist(Elf *elf);

/* NULL if the file has no debug information. `elf` must be a private, writable mapping. */
struct dwarf_lines *dwarf_lines_open(struct arena *arena, Elf *elf);
void dwarf_lines_close(struct dwarf_lines *lines);

/* Appends nothing if the address is not covered. */
void dwarf_lines_resolve(struct dwarf_lines *lines, uint64_t address, struct symbols *out);
