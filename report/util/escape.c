#include "report/util/escape.h"

#include "report/util/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define REPLACEMENT "\xef\xbf\xbd"

enum { INVALID = -1, ESCAPED_BYTE_WIDTH = 4 };

/* Not mbrtowc or wcwidth, whose answers depend on a UTF-8 locale being installed. */
static int32_t next_character(const char *text, size_t *size)
{
    utf8proc_int32_t c;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &c);

    *size = length > 0 ? (size_t)length : 1;
    return length > 0 ? c : INVALID;
}

/* Controls, and the marks that break lines or reorder what follows. */
static bool is_unprintable(int32_t c)
{
    return c < ' ' || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static void write_json(FILE *out, int32_t c, const char *bytes, size_t size)
{
    if (c == INVALID)
        fputs(REPLACEMENT, out);
    else if (c == '"' || c == '\\')
        fprintf(out, "\\%c", c);
    else if (is_unprintable(c) || (c == '<' && (bytes[1] == '/' || bytes[1] == '!')))
        fprintf(out, "\\u%04x", (unsigned)c);
    else
        fwrite_unlocked(bytes, 1, size, out);
}

static void write_character(FILE *out, int32_t c, const char *bytes, size_t size,
                            enum escape_for target)
{
    if (target == FOR_JSON)
        write_json(out, c, bytes, size);
    else if (target == FOR_UTF8 && c == INVALID)
        fputs(REPLACEMENT, out);
    else if (target != FOR_UTF8 && is_unprintable(c))
        for (size_t i = 0; i < size; i++)
            fprintf(out, "\\x%02x", (unsigned char)bytes[i]);
    else if (target == FOR_HTML && c < 0x80 && strchr("<>&\"'", c))
        fprintf(out, "&#%d;", c);
    else if (target == FOR_CSV && c == '"')
        fputs("\"\"", out);
    else if (target == FOR_FOLDED && c == ';')
        fputc(',', out);
    else
        fwrite_unlocked(bytes, 1, size, out);
}

void escape_write(FILE *out, const char *text, enum escape_for target)
{
    const char *first = text + strspn(text, " ");

    /* A spreadsheet runs a cell that starts like a formula, even a quoted one. */
    if (target == FOR_CSV && *first && strchr("=+-@", *first))
        fputc('\'', out);
    for (size_t size; *text; text += size) {
        int32_t c = next_character(text, &size);

        write_character(out, c, text, size, target);
    }
}

char *escape_copy(const char *text, enum escape_for target)
{
    char *copy = NULL;
    size_t size;
    FILE *out = open_memstream(&copy, &size);

    if (out) {
        escape_write(out, text, target);
        fclose(out);
    }
    return copy ? copy : memset(checked_realloc(NULL, 1, 1), 0, 1);
}

static size_t width_of(int32_t c, size_t size)
{
    return is_unprintable(c) ? ESCAPED_BYTE_WIDTH * size : (size_t)utf8proc_charwidth(c);
}

size_t escape_width(const char *text)
{
    size_t width = 0;

    for (size_t size; *text; text += size) {
        int32_t c = next_character(text, &size);

        width += width_of(c, size);
    }
    return width;
}

size_t escape_fit(FILE *out, const char *text, size_t width)
{
    enum { DOTS = 3 };
    size_t whole = escape_width(text), used = 0, seen = 0;
    size_t room = width > DOTS ? width - DOTS : 0, head = whole <= width ? whole : room * 3 / 5;
    bool has_dots = false;

    for (size_t size; *text; text += size) {
        int32_t c = next_character(text, &size);
        size_t columns = width_of(c, size);

        if (seen + columns <= head || whole - seen <= room - head) {
            write_character(out, c, text, size, FOR_TERMINAL);
            used += columns;
        } else if (!has_dots) {
            used += (size_t)fprintf(out, "%.*s", (int)(width - room), "...");
            has_dots = true;
        }
        seen += columns;
    }
    return used;
}

void complain(const char *format, ...)
{
    struct arena arena = {0};
    va_list arguments;

    va_start(arguments, format);

    char *line = escape_copy(arena_vformat(&arena, format, arguments), FOR_TERMINAL);

    va_end(arguments);
    fprintf(stderr, "cuprof: %s\n", line);
    free(line);
    arena_free(&arena);
}
