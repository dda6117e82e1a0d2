#include "collector/cupti/line_table.h"

#include "collector/cupti/byte_run.h"
#include "common/trace/codec.h"

#include <elf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { EXTENDED = 0, FIXED_ADVANCE = 9 };
enum { END_SEQUENCE = 1, SET_ADDRESS = 2, INLINED_CALL = 0x90 };
enum { IS_KERNEL = 0x10 }; /* in a symbol's st_other */

/* A sequence of rows opens with these bytes, and then its function's address. */
static const uint8_t opening[] = {EXTENDED, 1 + sizeof(uint64_t), SET_ADDRESS};

/* As in DWARF 2 and 3. The counts of the standard opcodes' operands follow, then the files. */
struct __attribute__((packed)) line_header {
    uint32_t length; /* of the rest of the unit */
    uint16_t version;
    uint32_t header_length; /* from the next field on */
    uint8_t instruction_length, default_is_statement, line_base, line_range, opcode_base;
};

struct kernel_relocation {
    struct byte_run lines, symbols;
    Elf64_Sym kernel;
    uint64_t place; /* in `lines` */
};

static bool holds_at(struct byte_run whole, uint64_t offset, const void *bytes, size_t size)
{
    struct byte_run part = part_of(whole, offset, size);

    return part.at && memcmp(part.at, bytes, size) == 0;
}

/* All zeros if there is no such section. */
static Elf64_Shdr section_header(struct byte_run cubin, const Elf64_Ehdr *elf, uint64_t index)
{
    Elf64_Shdr header = {0};

    if (index < elf->e_shnum)
        read_at(cubin, elf->e_shoff + index * sizeof header, &header, sizeof header);
    return header;
}

/* Not by the relocations' sh_link, which is wrong in cubins from CUDA 12.0. */
static Elf64_Shdr symbol_table(struct byte_run cubin, const Elf64_Ehdr *elf)
{
    size_t index = 0;

    while (index < elf->e_shnum && section_header(cubin, elf, index).sh_type != SHT_SYMTAB)
        index++;
    return section_header(cubin, elf, index);
}

static struct byte_run contents(struct byte_run cubin, Elf64_Shdr header)
{
    return part_of(cubin, header.sh_offset, header.sh_size);
}

/* Finds the one place in .debug_line that is to get the function's address. */
static bool find_relocation(struct byte_run cubin, const char *function,
                            struct kernel_relocation *out)
{
    static const char wanted[] = ".debug_line";
    size_t found = 0, name_size = strlen(function) + 1;
    Elf64_Ehdr elf;

    if (!read_at(cubin, 0, &elf, sizeof elf) || memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 ||
        elf.e_ident[EI_CLASS] != ELFCLASS64)
        return false;

    struct byte_run section_names = contents(cubin, section_header(cubin, &elf, elf.e_shstrndx));

    for (size_t i = 0; i < elf.e_shnum; i++) {
        Elf64_Shdr header = section_header(cubin, &elf, i);
        Elf64_Shdr target = section_header(cubin, &elf, header.sh_info);

        if ((header.sh_type != SHT_REL && header.sh_type != SHT_RELA) ||
            !holds_at(section_names, target.sh_name, wanted, sizeof wanted))
            continue;

        Elf64_Shdr symbols = symbol_table(cubin, &elf);
        struct byte_run names = contents(cubin, section_header(cubin, &elf, symbols.sh_link));
        size_t step = header.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
        Elf64_Rela relocation = {0};
        Elf64_Sym symbol;

        for (size_t at = 0; read_at(contents(cubin, header), at, &relocation, step); at += step) {
            if (read_at(contents(cubin, symbols), ELF64_R_SYM(relocation.r_info) * sizeof symbol,
                        &symbol, sizeof symbol) &&
                holds_at(names, symbol.st_name, function, name_size) && !relocation.r_addend) {
                *out = (struct kernel_relocation){contents(cubin, target), contents(cubin, symbols),
                                                  symbol, relocation.r_offset};
                found++;
            }
        }
    }
    return found == 1 && (out->kernel.st_other & IS_KERNEL);
}

/* A kernel's symbol also spans its copies of the functions that it calls. */
static uint64_t own_code_size(struct byte_run symbols, Elf64_Sym kernel)
{
    uint64_t size = kernel.st_size;
    Elf64_Sym symbol;

    for (size_t at = 0; read_at(symbols, at, &symbol, sizeof symbol); at += sizeof symbol)
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx == kernel.st_shndx &&
            symbol.st_value > kernel.st_value && symbol.st_value - kernel.st_value < size)
            size = symbol.st_value - kernel.st_value;
    return size;
}

/* A linked cubin has a unit for each object file. Makes `place` relative to the one it is in. */
static struct byte_run find_unit(struct byte_run lines, uint64_t *place)
{
    uint32_t length;

    for (uint64_t at = 0; read_at(lines, at, &length, sizeof length);
         at += sizeof length + length) {
        if (*place - at < sizeof length + length) {
            *place -= at;
            return part_of(lines, at, sizeof length + length);
        }
    }
    return (struct byte_run){0};
}

/*
 * The end of the sequence that `in` is in, or NULL if it inlines nothing. The next relocation does
 * not tell: the linker leaves the sequences of discarded functions behind, with none.
 */
static const uint8_t *end_of_sequence(const uint8_t *in, const uint8_t *end,
                                      const uint8_t *operand_counts, uint8_t opcode_base)
{
    bool has_inlined = false;
    uint64_t operand;

    while (in && in < end) {
        uint8_t opcode = *in++;

        if (opcode == EXTENDED) {
            in = codec_get_number(in, end, &operand);
            if (!in || !operand || operand > (size_t)(end - in) || *in == SET_ADDRESS)
                return NULL;
            if (*in == END_SEQUENCE)
                return has_inlined ? in + operand : NULL;
            has_inlined |= *in == INLINED_CALL;
            in += operand;
        } else if (opcode == FIXED_ADVANCE && opcode < opcode_base) {
            in = end - in < 2 ? NULL : in + 2;
        } else if (opcode < opcode_base) {
            for (size_t i = 0; in && i < operand_counts[opcode - 1]; i++)
                in = codec_get_number(in, end, &operand);
        }
    }
    return NULL;
}

/* The unit's header, and the sequence whose address is at `place`. */
static uint8_t *copy_sequence(struct byte_run lines, uint64_t place, size_t *size)
{
    struct byte_run unit = find_unit(lines, &place);
    struct line_header header;

    if (!read_at(unit, 0, &header, sizeof header) || header.version < 2 || header.version > 3)
        return NULL;

    size_t header_size = offsetof(struct line_header, instruction_length) + header.header_length;

    if (header_size < sizeof header + header.opcode_base || place < header_size + sizeof opening ||
        !holds_at(unit, place - sizeof opening, opening, sizeof opening) ||
        !part_of(unit, place, sizeof(uint64_t)).at)
        return NULL;

    const uint8_t *rows = unit.at + place + sizeof(uint64_t);
    const uint8_t *end =
        end_of_sequence(rows, unit.at + unit.size, unit.at + sizeof header, header.opcode_base);

    if (!end)
        return NULL;

    size_t rows_at = header_size + sizeof opening + sizeof(uint64_t);

    *size = rows_at + (size_t)(end - rows);

    /* The function's address stays 0, so that the rows' addresses are offsets in it. */
    uint8_t *table = calloc(1, *size);
    uint32_t length = (uint32_t)(*size - sizeof length);

    if (!table)
        return NULL;
    memcpy(table, unit.at, header_size);
    memcpy(table, &length, sizeof length);
    memcpy(table + header_size, opening, sizeof opening);
    memcpy(table + rows_at, rows, (size_t)(end - rows));
    return table;
}

struct kernel_line_table line_table_cut(const void *cubin, size_t size, const char *function)
{
    struct kernel_line_table table = {0};
    struct kernel_relocation found = {0};

    if (find_relocation((struct byte_run){cubin, size}, function, &found))
        table.bytes = copy_sequence(found.lines, found.place, &table.size);
    if (table.bytes)
        table.code_size = own_code_size(found.symbols, found.kernel);
    return table;
}
