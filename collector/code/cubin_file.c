#include "collector/code/cubin_file.h"

#include "collector/recording/hash.h"

#include <stdlib.h>

/* The driver gives a kernel at least this many, and more if it calls printf or the like. */
enum { FEWEST_REGISTERS = 16 };

const char *cubin_string_at(struct byte_run strings, uint64_t offset)
{
    return offset < strings.size && memchr(strings.at + offset, 0, strings.size - offset)
               ? (const char *)strings.at + offset
               : "";
}

bool cubin_read_section(const struct cubin_view *cubin, uint64_t index, Elf64_Shdr *section)
{
    return read_at(cubin->sections, index * sizeof *section, section, sizeof *section);
}

struct byte_run cubin_contents_of(const struct cubin_view *cubin, uint64_t index)
{
    Elf64_Shdr section;

    return cubin_read_section(cubin, index, &section)
               ? part_of(cubin->whole, section.sh_offset, section.sh_size)
               : (struct byte_run){0};
}

bool cubin_open(struct cubin_view *cubin)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;

    if (!read_at(cubin->whole, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !read_at(cubin->whole, header.e_shoff, &section, sizeof section))
        return false;

    /* Numbers too large for the header are in the first section. */
    uint64_t count = header.e_shnum ? header.e_shnum : (uint32_t)section.sh_size;

    cubin->sections = part_of(cubin->whole, header.e_shoff, count * sizeof section);
    cubin->section_names = cubin_contents_of(
        cubin, header.e_shstrndx == SHN_XINDEX ? section.sh_link : header.e_shstrndx);
    for (uint64_t i = 0; cubin_read_section(cubin, i, &section); i++) {
        if (section.sh_type == SHT_SYMTAB) {
            cubin->symbols = cubin_contents_of(cubin, i);
            cubin->symbol_names = cubin_contents_of(cubin, section.sh_link);
            return true;
        }
    }
    return false;
}

struct byte_run cubin_section_named(const struct cubin_view *cubin, const char *prefix,
                                    const char *name)
{
    size_t length = strlen(prefix);
    Elf64_Shdr section;

    for (uint64_t i = 0; cubin_read_section(cubin, i, &section); i++) {
        const char *own = cubin_string_at(cubin->section_names, section.sh_name);

        if (strncmp(own, prefix, length) == 0 && strcmp(own + length, name) == 0)
            return cubin_contents_of(cubin, i);
    }
    return (struct byte_run){0};
}

bool cubin_read_symbol(const struct cubin_view *cubin, uint64_t index, Elf64_Sym *symbol)
{
    return read_at(cubin->symbols, index * sizeof *symbol, symbol, sizeof *symbol);
}

struct byte_run cubin_relocated_by(const struct cubin_view *cubin, const Elf64_Shdr *section)
{
    return section->sh_type == SHT_REL || section->sh_type == SHT_RELA
               ? cubin_contents_of(cubin, section->sh_info)
               : (struct byte_run){0};
}

bool cubin_read_relocation(const struct cubin_view *cubin, const Elf64_Shdr *section,
                           uint64_t index, Elf64_Rela *relocation)
{
    size_t size = section->sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);

    *relocation = (Elf64_Rela){0};
    return read_at(part_of(cubin->whole, section->sh_offset, section->sh_size), index * size,
                   relocation, size);
}

uint32_t cubin_architecture(const struct cubin_view *cubin)
{
    enum { FIRST_ABI_WITH_SECOND_BYTE = 8 };
    Elf64_Ehdr header = {0};

    read_at(cubin->whole, 0, &header, sizeof header);
    return header.e_flags >> (header.e_ident[EI_ABIVERSION] < FIRST_ABI_WITH_SECOND_BYTE ? 0 : 8) &
           UINT8_MAX;
}

struct function_needs *cubin_read_needs(const struct cubin_view *cubin, size_t *count)
{
    struct byte_run attributes = cubin_section_named(cubin, ".nv.info", "");
    struct cubin_attribute attribute;
    struct {
        uint32_t symbol, value;
    } entry;

    *count = cubin->symbols.size / sizeof(Elf64_Sym);

    struct function_needs *needs = *count ? calloc(*count, sizeof *needs) : NULL;

    while (needs && cubin_next_attribute(&attributes, &attribute)) {
        if (!read_at(attribute.data, 0, &entry, sizeof entry) || entry.symbol >= *count)
            continue;

        struct function_needs *own = &needs[entry.symbol];

        if (attribute.kind == ATTRIBUTE_REGISTERS)
            own->registers = entry.value > FEWEST_REGISTERS ? entry.value : FEWEST_REGISTERS;
        else if ((attribute.kind == ATTRIBUTE_FRAME_SIZE ||
                  attribute.kind == ATTRIBUTE_STACK_SIZE) &&
                 entry.value <= CUBIN_MOST_LOCAL_BYTES && entry.value > own->local_bytes)
            own->local_bytes = entry.value;
    }
    return needs;
}

/* The linker puts a prefix before the mangled name of a static kernel. */
uint64_t cubin_name_hash(const char *name)
{
    const char *mangled = strncmp(name, "__nv_", strlen("__nv_")) == 0 ? strstr(name, "__Z") : NULL;

    name = mangled ? mangled + 1 : name;
    return hash_bytes(name, strlen(name), 0);
}
