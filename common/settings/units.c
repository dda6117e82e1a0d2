#include "common/settings/units.h"

#include <stddef.h>
#include <string.h>

struct unit_name {
    double scale;
    const char *names[8];
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Also the no-break and thin spaces that a web page puts between a number and its unit. */
static const char *skip_spaces(const char *text)
{
    static const char *const wide[] = {"\xc2\xa0", "\xe2\x80\x89", "\xe2\x80\xaf"};

    for (const char *before = NULL; before != text;) {
        before = text;
        text += strspn(text, " \t\r\n");
        for (size_t i = 0; i < sizeof wide / sizeof *wide; i++)
            text += strncmp(text, wide[i], strlen(wide[i])) == 0 ? strlen(wide[i]) : 0;
    }
    return text;
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

int units_parse_word(const char *text, const char *const *words)
{
    text = skip_spaces(text);
    for (int i = 0; words[i]; i++) {
        size_t length = 0;

        while (words[i][length] && lower(text[length]) == words[i][length])
            length++;
        if (!words[i][length] && !*skip_spaces(text + length))
            return i;
    }
    return -1;
}

/* A comma counts only before exactly three digits: "1,5G" is refused, not read as 15G. */
static bool groups_thousands(const char *text)
{
    return (*text == ',' || *text == '_') && strspn(text + 1, "0123456789") == 3;
}

static const char *read_number(const char *text, double *value)
{
    bool any = false;

    *value = 0;
    for (text = skip_spaces(text); is_digit(*text) || (*value > 0 && groups_thousands(text));
         text++) {
        if (is_digit(*text))
            *value = *value * 10 + (*text - '0');
        any = true;
    }
    if (*text == '.') {
        double divisor = 1;

        for (text++; is_digit(*text); text++) {
            *value = *value * 10 + (*text - '0');
            divisor *= 10;
            any = true;
        }
        *value /= divisor;
    }
    return any ? text : NULL;
}

static bool parse_scaled(const char *text, const struct unit_name *units, uint64_t *out)
{
    double value;

    text = read_number(text, &value);
    for (; text && units->scale > 0; units++) {
        if (units_parse_word(text, units->names) < 0)
            continue;
        value = value * units->scale + 0.5;
        if (!(value < 0x1p62))
            return false;
        *out = (uint64_t)value;
        return true;
    }
    return false;
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit_name units[] = {
        {1, {"", "b", "byte", "bytes"}},    {0x1p10, {"k", "kb", "ki", "kib"}},
        {0x1p20, {"m", "mb", "mi", "mib"}}, {0x1p30, {"g", "gb", "gi", "gib"}},
        {0x1p40, {"t", "tb", "ti", "tib"}}, {0, {NULL}},
    };

    return parse_scaled(text, units, bytes);
}

bool units_parse_time(const char *text, uint64_t *ns)
{
    static const struct unit_name units[] = {
        {1, {"ns"}},
        {1e3, {"us", "\xc2\xb5s", "\xce\xbcs", "usec"}},
        {1e6, {"ms", "msec"}},
        {1e9, {"", "s", "sec", "secs", "second", "seconds"}},
        {60e9, {"m", "min", "mins", "minute", "minutes"}},
        {3600e9, {"h", "hr", "hour", "hours"}},
        {0, {NULL}},
    };

    return parse_scaled(text, units, ns);
}

bool units_parse_nanoseconds(const char *text, uint64_t *ns)
{
    static const struct unit_name bare[] = {{1, {""}}, {0, {NULL}}};

    return parse_scaled(text, bare, ns) || units_parse_time(text, ns);
}

bool units_parse_percent(const char *text, double *fraction)
{
    static const char *const sign[] = {"%", NULL};
    double value;

    text = read_number(text, &value);
    if (!text || units_parse_word(text, sign) < 0)
        return false;
    *fraction = value / 100;
    return true;
}

bool units_parse_count(const char *text, uint64_t *count)
{
    static const struct unit_name units[] = {{1, {""}}, {0, {NULL}}};

    return !strchr(text, '.') && parse_scaled(text, units, count);
}

bool units_parse_switch(const char *text, bool *on)
{
    static const char *const words[] = {"0", "1", "off", "on", "false", "true", "no", "yes", NULL};
    int word = units_parse_word(text, words);

    if (word >= 0)
        *on = word % 2;
    return word >= 0;
}
