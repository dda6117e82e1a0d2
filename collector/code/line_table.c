#include "collector/code/line_table.h"

#include "common/trace/codec.h"

#include <stdlib.h>
#include <string.h>

enum { EXTENDED = 0, FIXED_ADVANCE = 9 };
enum { END_SEQUENCE = 1, SET_ADDRESS = 2 };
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

static bool holds_at(struct byte_run whole, uint64_t offset, const void *bytes, size_t size)
{
    struct byte_run part = part_of(whole, offset, size);

    return part.at && memcmp(part.at, bytes, size) == 0;
}

/* Finds the one place in .debug_line that is to get the symbol's address. */
static bool find_place(const struct cubin_view *cubin, struct byte_run lines, uint32_t symbol,
                       uint64_t *place)
{
    Elf64_Shdr section;
    size_t found = 0;

    for (uint64_t i = 0; cubin_read_section(cubin, i, &section); i++) {
        if (cubin_relocated_by(cubin, &section).at != lines.at)
            continue;

        Elf64_Rela relocation;

        for (size_t j = 0; cubin_read_relocation(cubin, &section, j, &relocation); j++) {
            if (ELF64_R_SYM(relocation.r_info) == symbol && !relocation.r_addend) {
                *place = relocation.r_offset;
                found++;
            }
        }
    }
    return found == 1;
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
 * The end of the sequence that `in` is in, or NULL. The next relocation does
 * not tell: the linker leaves the sequences of discarded functions behind, with none.
 */
static const uint8_t *end_of_sequence(const uint8_t *in, const uint8_t *end,
                                      const uint8_t *operand_counts, uint8_t opcode_base)
{
    uint64_t operand;

    while (in && in < end) {
        uint8_t opcode = *in++;

        if (opcode == EXTENDED) {
            in = codec_get_number(in, end, &operand);
            if (!in || !operand || operand > (size_t)(end - in) || *in == SET_ADDRESS)
                return NULL;
            if (*in == END_SEQUENCE)
                return in + operand;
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

struct kernel_line_table line_table_cut(const struct cubin_view *cubin, uint32_t symbol)
{
    struct byte_run lines = cubin_section_named(cubin, ".debug_line", "");
    struct kernel_line_table table = {0};
    Elf64_Sym kernel;
    uint64_t place = 0;

    if (lines.at && cubin_read_symbol(cubin, symbol, &kernel) && (kernel.st_other & IS_KERNEL) &&
        find_place(cubin, lines, symbol, &place))
        table.bytes = copy_sequence(lines, place, &table.size);
    if (table.bytes)
        table.code_size = own_code_size(cubin->symbols, kernel);
    return table;
}
