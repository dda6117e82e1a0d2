#include "collector/cupti/cubin_file.h"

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

bool cubin_next_attribute(struct byte_run *rest, struct cubin_attribute *attribute)
{
    enum { HAS_DATA = 4 };
    struct {
        uint8_t format, kind;
        uint16_t size;
    } header;

    if (!read_at(*rest, 0, &header, sizeof header))
        return false;

    uint64_t size = header.format == HAS_DATA ? header.size : 0, end = sizeof header + size;

    *attribute = (struct cubin_attribute){header.kind, part_of(*rest, sizeof header, size)};
    *rest = end < rest->size ? part_of(*rest, end, rest->size - end) : (struct byte_run){0};
    return true;
}
