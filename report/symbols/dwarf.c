#include "report/symbols/dwarf.h"

#include "report/symbols/names.h"
#include "report/symbols/spans.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>
#include <zstd.h>

enum { MAX_NESTING = 200 };

struct compile_unit {
    Dwarf_Die die;
    bool is_indexed;
    struct address_spans functions;
};

struct dwarf_lines {
    struct arena *arena;
    Dwarf *dwarf;
    struct address_spans units; /* not .debug_aranges, which clang leaves out */
};

static void add_ranges(struct arena *arena, struct address_spans *spans, Dwarf_Die *die,
                       void *value)
{
    Dwarf_Addr base, start, end;

    /* The linker leaves the ranges of discarded functions at address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && end > start)
            VEC_PUSH(arena, spans->list, (struct address_span){start, end, value});
}

static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    const char *name = gelf_getshdr(section, header) && elf_getshdrstrndx(elf, &names) == 0
                           ? elf_strptr(elf, names, header->sh_name)
                           : NULL;

    return name ? name : "";
}

bool dwarf_lines_exist(Elf *elf)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (strcmp(section_name(elf, section, &header), ".debug_line") == 0)
            return true;
    return false;
}

/* libelf before 0.189 inflates only zlib's sections, and later ones may be built without zstd. */
static void inflate_zstd(struct arena *arena, Elf *elf, Elf_Scn *section)
{
    enum { COMPRESSED_BY_ZSTD = 2, MAX_EXPANSION = 1 << 12 };
    size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    GElf_Chdr packing;
    GElf_Shdr header;

    if (strncmp(section_name(elf, section, &header), ".debug_", strlen(".debug_")) != 0 ||
        !gelf_getchdr(section, &packing) || packing.ch_type != COMPRESSED_BY_ZSTD)
        return;

    Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);

    if (!raw || !data || raw->d_size < skip || packing.ch_size / MAX_EXPANSION > raw->d_size)
        return;

    void *plain = arena_alloc(arena, packing.ch_size);

    if (ZSTD_decompress(plain, packing.ch_size, (char *)raw->d_buf + skip, raw->d_size - skip) !=
        packing.ch_size)
        return;
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    header.sh_size = packing.ch_size;
    gelf_update_shdr(section, &header);
    raw->d_buf = data->d_buf = plain;
    raw->d_size = data->d_size = packing.ch_size;
    raw->d_type = data->d_type = ELF_T_BYTE;
}

struct dwarf_lines *dwarf_lines_open(struct arena *arena, Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        inflate_zstd(arena, elf, section);

    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    Dwarf_Die die;

    if (!dwarf)
        return NULL;

    struct dwarf_lines *lines = ARENA_NEW(arena, struct dwarf_lines);

    lines->arena = arena;
    lines->dwarf = dwarf;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;) {
        struct compile_unit *unit = ARENA_NEW(arena, struct compile_unit);

        unit->die = die;
        add_ranges(arena, &lines->units, &unit->die, unit);
    }
    spans_sort(&lines->units);
    return lines;
}

void dwarf_lines_close(struct dwarf_lines *lines)
{
    if (lines)
        dwarf_end(lines->dwarf);
}

/* Functions hide inside namespaces, classes and, as lambdas do, inside other functions. */
static void index_functions(struct arena *arena, struct compile_unit *unit)
{
    Dwarf_Die path[MAX_NESTING], split;
    uint8_t type = 0;

    /* With -gsplit-dwarf the binary keeps the lines, and a .dwo file has the functions. */
    bool is_split = dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.cu;
    int depth = dwarf_child(is_split ? &split : &unit->die, &path[0]) == 0 ? 0 : -1;

    while (depth >= 0) {
        Dwarf_Die *die = &path[depth];
        int tag = dwarf_tag(die);

        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges))) {
            Dwarf_Die *function = ARENA_NEW(arena, Dwarf_Die);

            *function = *die;
            add_ranges(arena, &unit->functions, function, function);
        }
        if (tag != DW_TAG_inlined_subroutine && depth + 1 < MAX_NESTING &&
            dwarf_child(die, die + 1) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
    spans_sort(&unit->functions);
    unit->is_indexed = true;
}

/* Outermost first. */
static size_t inline_chain(Dwarf_Die *function, uint64_t address, Dwarf_Die chain[MAX_NESTING])
{
    Dwarf_Die scope = *function, child;
    size_t count = 0;

    chain[count++] = scope;
    while (count < MAX_NESTING && dwarf_child(&scope, &child) == 0) {
        while (dwarf_haspc(&child, address) <= 0)
            if (dwarf_siblingof(&child, &child) != 0)
                return count;
        scope = child;
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            chain[count++] = scope;
    }
    return count;
}

static const char *name_of(struct arena *arena, Dwarf_Die *die)
{
    static const unsigned attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;

    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        const char *name = dwarf_formstring(dwarf_attr_integrate(die, attributes[i], &attribute));

        if (name)
            return names_demangle(arena, name);
    }
    return NULL;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;

    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

static const char *full_path(struct arena *arena, struct compile_unit *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));

    return file && file[0] != '/' && folder ? arena_format(arena, "%s/%s", folder, file) : file;
}

void dwarf_lines_resolve(struct dwarf_lines *lines, uint64_t address, struct symbols *out)
{
    struct compile_unit *unit = spans_find(&lines->units, address);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(&unit->die, address) : NULL;
    Dwarf_Die chain[MAX_NESTING];
    Dwarf_Files *files = NULL;
    int line = 0;

    if (!row)
        return;
    if (!unit->is_indexed)
        index_functions(lines->arena, unit);
    dwarf_lineno(row, &line);
    dwarf_getsrcfiles(&unit->die, &files, NULL);

    Dwarf_Die *function = spans_find(&unit->functions, address);
    size_t count = function ? inline_chain(function, address, chain) : 0;
    const char *file = dwarf_linesrc(row, NULL, NULL);

    /* Each inlined function holds the place where the next one out called it. */
    do {
        Dwarf_Die *die = count ? &chain[--count] : NULL;

        VEC_PUSH(lines->arena, out->frames,
                 (struct symbol){die ? name_of(lines->arena, die) : NULL,
                                 full_path(lines->arena, unit, file), (uint32_t)line, count > 0});
        if (count) {
            file = dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL);
            line = (int)number_of(die, DW_AT_call_line);
        }
    } while (count);
}
