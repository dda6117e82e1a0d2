#include "collector/stacks/python_lines.h"

/* Pairs of steps: in bytecode to where the next line starts, and in lines. */
static int line_before_3_10(const uint8_t *table, size_t size, int line, int offset)
{
    for (size_t i = 0; i + 1 < size && (offset -= table[i]) >= 0; i += 2)
        line += (int8_t)table[i + 1];
    return line;
}

/* Pairs of a stretch's length and its step in lines. */
static int line_in_3_10(const uint8_t *table, size_t size, int line, int offset)
{
    for (size_t i = 0; i + 1 < size; i += 2) {
        int step = table[i + 1] > INT8_MAX ? table[i + 1] - 256 : table[i + 1];

        line += step == INT8_MIN ? 0 : step;
        if ((offset -= table[i]) < 0)
            return step == INT8_MIN ? 0 : line;
    }
    return 0;
}

/* Six bits in each byte, lowest first, with the sign in the lowest of all. */
static int signed_number(const uint8_t *bytes, size_t size)
{
    enum { MORE = 64, LONGEST = 4 };
    int value = 0;

    for (size_t i = 0; i < size && i < LONGEST && (i == 0 || (bytes[i - 1] & MORE)); i++)
        value |= (bytes[i] & (MORE - 1)) << 6 * i;
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* An entry starts with the only byte whose top bit is set: its form, and its length in
 * instructions. */
static int line_from_3_11(const uint8_t *table, size_t size, int line, int offset)
{
    enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS_FORM = 13, NO_LINE_FORM = 15 };

    for (size_t i = 0; i < size; i++) {
        int form = table[i] >> 3 & 15;

        if (!(table[i] & 0x80))
            continue;
        if (form >= NO_COLUMNS_FORM && form != NO_LINE_FORM)
            line = (int)((unsigned)line + (unsigned)signed_number(table + i + 1, size - i - 1));
        else if (form >= FIRST_ONE_LINE_FORM && form != NO_LINE_FORM)
            line += form - FIRST_ONE_LINE_FORM;
        if ((offset -= 2 * ((table[i] & 7) + 1)) < 0)
            return form == NO_LINE_FORM ? 0 : line;
    }
    return 0;
}

int python_line_at(int minor, const uint8_t *table, size_t size, int first_line, int offset)
{
    /* A frame that has not begun stands before its first instruction. */
    if (offset < 0)
        return first_line;
    return (minor < 10    ? line_before_3_10
            : minor == 10 ? line_in_3_10
                          : line_from_3_11)(table, size, first_line, offset);
}
