#include "report/symbols/names.h"

#include "report/util/prefix.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

/* Debian keeps it in a folder; Red Hat and SUSE do not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

enum { MAX_SYMBOL = 4096, MAX_NAME = 8192, SHORT_ENOUGH = 40, LONGEST_SHORT = 64 };

struct demangled {
    char text[MAX_NAME + 1];
    size_t length;
    jmp_buf full;
};

/* Back-references let a short symbol expand without bound, so the demangler is cut off. */
static void collect(const char *text, size_t length, void *argument)
{
    struct demangled *output = argument;

    if (length > MAX_NAME - output->length)
        longjmp(output->full, 1);
    memcpy(output->text + output->length, text, length);
    output->length += length;
}

static bool run_demangler(const char *symbol, struct demangled *output)
{
    if (setjmp(output->full))
        return output->length > 0;
    return cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, collect, output);
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The length of a namespace at `text` that only versions or hides things, with its "::"; or 0. */
static size_t noise_at(const char *text)
{
    static const char anonymous[] = "(anonymous namespace)::";
    static const char *const prefixes[] = {"THRUST_", "CUB_",  "_GLOBAL__N", "__cxx11",
                                           "__1::",   "__4::", "_V_"};
    size_t length = 0;

    if (has_prefix(text, anonymous))
        return sizeof anonymous - 1;
    while (is_word(text[length]))
        length++;
    for (size_t i = 0; has_prefix(text + length, "::") && i < COUNT_OF(prefixes); i++)
        if (has_prefix(text, prefixes[i]))
            return length + 2;
    return 0;
}

const char *names_demangle(struct arena *arena, const char *symbol)
{
    /* Versions and compiler-made clones: "f@@GLIBC", "_Z1fv.cold". */
    bool is_mangled = has_prefix(symbol, "_Z");
    size_t length = is_mangled ? strcspn(symbol, ".@") : strlen(symbol);
    struct demangled output;

    output.length = 0;
    if (!is_mangled || length > MAX_SYMBOL ||
        !run_demangler(arena_text(arena, symbol, length), &output))
        return arena_text(arena, symbol, strlen(symbol));
    output.text[output.length] = '\0';

    char *name = arena_alloc(arena, output.length + 1), *out = name;

    for (const char *in = output.text; *in;) {
        size_t noise = out == name || !is_word(out[-1]) ? noise_at(in) : 0;

        if (noise)
            in += noise;
        else if (has_prefix(in, " >"))
            in++;
        else
            *out++ = *in++;
    }
    return name;
}

const char *names_shorten(struct arena *arena, const char *name)
{
    size_t length = strlen(name);

    if (length <= SHORT_ENOUGH)
        return name;

    char *result = arena_alloc(arena, length + sizeof "...>"), *out = result;

    for (const char *in = name; *in; in++) {
        if (has_prefix(in, "::") && out > result && is_word(out[-1])) {
            while (out > result && is_word(out[-1]))
                out--;
            in++;
        } else if (*in == ')' && isdigit((unsigned char)in[1]) &&
                   memrchr(result, '(', (size_t)(out - result))) {
            /* An enumerator among a template's arguments is a number with a cast before it. */
            out = memrchr(result, '(', (size_t)(out - result));
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    if (out - result > LONGEST_SHORT && memchr(result, '<', LONGEST_SHORT - 4))
        memcpy(result + LONGEST_SHORT - 4, "...>", sizeof "...>");
    return result;
}

/* The first `kept` bytes, less any part of a character, then dots, then `tail`. */
static const char *cut_before(struct arena *arena, const char *label, size_t kept, const char *tail)
{
    while (kept && ((unsigned char)label[kept] & 0xc0) == 0x80)
        kept--;
    return arena_format(arena, "%.*s...%s", (int)kept, label, tail);
}

const char *names_fit(struct arena *arena, const char *label, size_t width)
{
    enum { DOTS = 3, SHORTEST_HEAD = 4 };
    const char *through = strstr(label, " (through ");

    if (strlen(label) > width && through)
        label = arena_text(arena, label, (size_t)(through - label));

    size_t length = strlen(label);
    const char *place = strrchr(label, ','), *arguments = strchr(label, '<');

    if (length <= width)
        return label;
    if (place && !strchr(place, ':') && !strstr(place, "0x"))
        place = NULL;
    if (arguments && label[length - 1] == '>') {
        size_t name = (size_t)(arguments - label);

        return name + 1 + DOTS < width ? cut_before(arena, label, width - DOTS - 1, ">")
               : name                  ? arena_text(arena, label, name)
                                       : label;
    }
    if (place && strlen(place) + DOTS + SHORTEST_HEAD <= width)
        return cut_before(arena, label, width - DOTS - strlen(place), place);
    return place && place[1] == ' ' ? place + 2 : label;
}

const char *names_plain(struct arena *arena, const char *name)
{
    char *result = arena_alloc(arena, strlen(name) + 1), *out = result;
    int depth = 0;

    /* Python's <module>, and operator< and its kin, are not templates. */
    if (name[0] == '<' || strstr(name, "operator<") || strstr(name, "operator>"))
        return name;
    for (const char *in = name; *in; in++) {
        if (*in == '<')
            depth++;
        else if (*in == '>' && depth > 0)
            depth--;
        else if (depth == 0 && has_prefix(in, "::detail::"))
            in += strlen("::detail") - 1;
        else if (depth == 0)
            *out++ = *in;
    }
    return result;
}

const char *names_function(struct arena *arena, const char *name)
{
    const char *plain = names_plain(arena, name), *lambda = strstr(plain, "{lambda(");
    const char *number = strrchr(plain, '#');

    if (strcmp(plain, "operator()") == 0)
        return "";
    if (!lambda || !number || strcmp(number + strspn(number, "#0123456789"), "}::operator()") != 0)
        return plain;
    return arena_format(arena, "%.*slambda%.*s", (int)(lambda - plain), plain,
                        (int)strcspn(number, "}"), number);
}

const char *names_basename(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
