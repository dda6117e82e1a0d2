#include "report/symbols/elf.h"

#include "common/arch/machine_code.h"
#include "report/util/figures.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool index_table(struct address_spans *functions, struct arena *arena, Elf *elf,
                        GElf_Word type)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == type
                             ? elf_getdata(section, NULL)
                             : NULL;

        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size
                             ? elf_strptr(elf, header.sh_link, symbol.st_name)
                             : NULL;

            if (name && *name)
                VEC_PUSH(
                    arena, functions->list,
                    (struct address_span){symbol.st_value, symbol.st_value + symbol.st_size, name});
        }
    }
    return functions->list.count;
}

void elf_index_functions(struct address_spans *functions, struct arena *arena, Elf *elf)
{
    if (!index_table(functions, arena, elf, SHT_SYMTAB))
        index_table(functions, arena, elf, SHT_DYNSYM);
    spans_sort(functions);
}

/* The file's bytes at an address, in a segment of this type. With address 0, the segment's start.
 */
static const char *bytes_at(Elf *elf, GElf_Word type, uint64_t *address, size_t *left)
{
    size_t file_size;
    const char *file = elf_rawfile(elf, &file_size);
    GElf_Phdr segment;

    for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != type || segment.p_offset > file_size ||
            segment.p_filesz > file_size - segment.p_offset)
            continue;
        if (!*address)
            *address = segment.p_vaddr;
        if (*address - segment.p_vaddr < segment.p_filesz) {
            *left = segment.p_filesz - (*address - segment.p_vaddr);
            return file + segment.p_offset + (*address - segment.p_vaddr);
        }
    }
    return NULL;
}

static uint64_t relative_at(const char *bytes, uint64_t base)
{
    int32_t offset;

    memcpy(&offset, bytes, sizeof offset);
    return base + (uint64_t)(int64_t)offset;
}

/* Stripping leaves the unwinder's sorted table of function starts. */
static bool function_bounds(Elf *elf, uint64_t address, uint64_t *start, uint64_t *end)
{
    enum { HEADER = 12, ENTRY = 8 };
    static const char usual_encoding[] = {1, 0x1b, 0x03, 0x3b};
    uint64_t base = 0;
    size_t size;
    const char *table = bytes_at(elf, PT_GNU_EH_FRAME, &base, &size);

    if (!table || size < HEADER || memcmp(table, usual_encoding, sizeof usual_encoding) != 0)
        return false;
    *start = 0;
    for (size_t at = HEADER; at + ENTRY <= size; at += ENTRY) {
        *end = relative_at(table + at, base);
        if (*end > address)
            return *start != 0;
        *start = *end;
    }
    return false;
}

static bool is_runtime_name(const char *text, size_t left)
{
    size_t length = strnlen(text, left), prefix = text[0] == '_' ? 6 : 4;

    if (length == left || length <= prefix || strncmp(text + prefix - 4, "cuda", 4) != 0 ||
        !isupper((unsigned char)text[prefix]))
        return false;
    while (isalnum((unsigned char)*text) || *text == '_')
        text++;
    return !*text;
}

const char *elf_runtime_function_at(Elf *elf, uint64_t address)
{
    enum { LONGEST_FUNCTION = 1 << 13 };
    uint64_t start, end;
    size_t left;
    GElf_Ehdr header;

    if (!gelf_getehdr(elf, &header) || !function_bounds(elf, address, &start, &end) ||
        end - start > LONGEST_FUNCTION)
        return NULL;

    const char *code = bytes_at(elf, PT_LOAD, &start, &left);
    size_t size = code ? smaller(left, end - start) : 0;

    for (size_t i = 0; i < size; i++) {
        uint64_t target = machine_code_constant_at(header.e_machine, code + i, size - i, start + i);
        size_t room;
        const char *text = target ? bytes_at(elf, PT_LOAD, &target, &room) : NULL;

        if (text && is_runtime_name(text, room))
            return text;
    }
    return NULL;
}
