/* The sections, symbols and attributes of a cubin. No damage makes these read past its end. */
#pragma once

#include "collector/cupti/byte_run.h"

#include <elf.h>

struct cubin_view {
    struct byte_run whole, sections, section_names, symbols, symbol_names;
};

/* An entry of a section whose name starts with ".nv.info". */
struct cubin_attribute {
    uint8_t kind;
    struct byte_run data;
};

/* Fills in the rest from `whole`. False for what is not a cubin. */
bool cubin_open(struct cubin_view *cubin);

bool cubin_read_section(const struct cubin_view *cubin, uint64_t index, Elf64_Shdr *section);
struct byte_run cubin_contents_of(const struct cubin_view *cubin, uint64_t index);

/* Empty if there is none. */
const char *cubin_string_at(struct byte_run strings, uint64_t offset);

/* Takes the first attribute off `rest`. */
bool cubin_next_attribute(struct byte_run *rest, struct cubin_attribute *attribute);
