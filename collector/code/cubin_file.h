/* The sections, symbols and attributes of a cubin. No damage makes these read past its end. */
#pragma once

#include "common/util/cubin_attribute.h"

#include <elf.h>

struct cubin_view {
    struct byte_run whole, sections, section_names, symbols, symbol_names;
};

/* What a function asks of the GPU, for each thread. */
struct function_needs {
    uint32_t registers, local_bytes;
};

/* A thread can have 512 KiB. */
enum { CUBIN_MOST_LOCAL_BYTES = (1 << 20) - 1 };

/* Fills in the rest from `whole`. False for what is not a cubin. */
bool cubin_open(struct cubin_view *cubin);

bool cubin_read_section(const struct cubin_view *cubin, uint64_t index, Elf64_Shdr *section);
struct byte_run cubin_contents_of(const struct cubin_view *cubin, uint64_t index);

/* Empty if there is none. */
const char *cubin_string_at(struct byte_run strings, uint64_t offset);

/* Of the section whose name is the two parts joined. Empty if there is none. */
struct byte_run cubin_section_named(const struct cubin_view *cubin, const char *prefix,
                                    const char *name);

bool cubin_read_symbol(const struct cubin_view *cubin, uint64_t index, Elf64_Sym *symbol);

/* The contents that a section of relocations is for. Empty for any other section. */
struct byte_run cubin_relocated_by(const struct cubin_view *cubin, const Elf64_Shdr *section);
bool cubin_read_relocation(const struct cubin_view *cubin, const Elf64_Shdr *section,
                           uint64_t index, Elf64_Rela *relocation);

/* 90 for sm_90. */
uint32_t cubin_architecture(const struct cubin_view *cubin);

/* For each of `count` symbols; no registers if it is no function. The caller frees it. Or NULL. */
struct function_needs *cubin_read_needs(const struct cubin_view *cubin, size_t *count);

/* The same for a function's name in a cubin as for the name that the driver gives it. */
uint64_t cubin_name_hash(const char *name);
