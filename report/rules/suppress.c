#include "report/rules/suppress.h"

#include "report/rules/rows.h"
#include "report/symbols/names.h"
#include "report/util/escape.h"
#include "report/util/pasted.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#define SPACES " \t\r\n"

static char *trimmed(char *text)
{
    for (char *c = text; (c = strchr(c, '#')); c++) {
        if (c == text || strchr(SPACES, c[-1])) {
            *c = '\0';
            break;
        }
    }
    for (size_t length = strlen(text); length && strchr(SPACES, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text + strspn(text, SPACES);
}

/* A pattern with spaces in it is often put in quotes. */
static char *unquoted(char *text)
{
    static const char *const quotes[][2] = {
        {"\"", "\""}, {"'", "'"}, {"`", "`"}, {"\u201c", "\u201d"}};
    size_t length = strlen(text);

    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        size_t size = strlen(quotes[i][0]);

        if (length > 2 * size && strncmp(text, quotes[i][0], size) == 0 &&
            strcmp(text + length - size, quotes[i][1]) == 0) {
            text[length - size] = '\0';
            return text + size;
        }
    }
    return text;
}

static bool add_line(struct suppressions *suppressions, char *line)
{
    size_t length = strcspn(line, ":" SPACES);
    char *rule = arena_text(&suppressions->arena, line, length);
    char *pattern = line + length + strspn(line + length, SPACES);

    pattern += pattern[0] == ':' && (pattern == line + length || pattern[1] != ':');
    pattern += strspn(pattern, SPACES);
    for (char *c = rule; *c; c++)
        *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
    if (strcmp(rule, "*") != 0 && !rows_find(rule))
        return false;
    VEC_PUSH(&suppressions->arena, suppressions->list,
             (struct suppression){rule, arena_format(&suppressions->arena, "%s",
                                                     *pattern ? unquoted(pattern) : "*")});
    return true;
}

static void refuse(const char *path, int number, const char *line)
{
    if (pasted_is_utf8(line))
        complain("%s:%d: \"%.60s\" does not start with a rule's name or *", path, number, line);
    else
        complain("%s:%d: this line is not UTF-8; save the file as UTF-8", path, number);
}

bool suppressions_read(struct suppressions *suppressions, const char *path)
{
    FILE *file = fopen(path, "re");
    char *buffer = NULL;
    size_t capacity = 0;
    bool ok = true;
    ssize_t length;

    for (int number = 1; file && ok && (length = getline(&buffer, &capacity, file)) >= 0;
         number++) {
        bool is_text = !memchr(buffer, '\0', (size_t)length);
        char *rest = buffer;

        if (!is_text)
            complain("%s: this is UTF-16 or binary; save it as UTF-8", path);
        for (ok = is_text; ok && rest;) {
            char *line = trimmed(pasted_as_typed(&suppressions->arena, strsep(&rest, "\r")));

            ok = !*line || add_line(suppressions, line);
            if (!ok)
                refuse(path, number, line);
        }
    }
    if (!file || ferror(file)) {
        complain("%s: %s", path, strerror(errno));
        ok = false;
    }
    if (file)
        fclose(file);
    free(buffer);
    return ok;
}

/* The text is made plain as the pattern was, since a real name may hold such characters too. */
static bool matches(struct arena *arena, const char *pattern, const char *text)
{
    text = text ? pasted_as_typed(arena, text) : NULL;
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

static bool matches_frame(struct arena *arena, const char *pattern, const struct frame *frame)
{
    if (matches(arena, pattern, frame->function) ||
        matches(arena, pattern, frame_label(arena, frame)) ||
        (frame->function && matches(arena, pattern, names_plain(arena, frame->function))) ||
        (frame->module && matches(arena, pattern, names_basename(frame->module))))
        return true;

    /* A path matches from any folder down, with or without the line. */
    for (const char *file = frame->file; file; file = strchr(file, '/')) {
        file += *file == '/';
        if (matches(arena, pattern, file) ||
            matches(arena, pattern, arena_format(arena, "%s:%u", file, frame->line)))
            return true;
    }
    return matches(arena, pattern, frame->file);
}

static bool is_suppressed(struct arena *arena, const struct suppression *suppression,
                          const struct finding *finding)
{
    if (!matches(arena, suppression->rule, finding->rule))
        return false;
    if (strcmp(suppression->pattern, "*") == 0)
        return true;
    if (finding->stack)
        FRAMES_EACH(frame, finding->stack->frames)
            if (matches_frame(arena, suppression->pattern, frame))
                return true;
    return false;
}

void suppressions_apply(const struct suppressions *suppressions, struct verdict *verdict)
{
    struct arena arena = {0};
    size_t kept = 0;

    VEC_EACH(finding, verdict->findings) {
        bool is_silent = false;

        VEC_EACH(suppression, suppressions->list)
            is_silent = is_silent || is_suppressed(&arena, suppression, finding);
        if (!is_silent)
            verdict->findings.at[kept++] = *finding;
    }
    verdict->suppressed = verdict->findings.count - kept;
    verdict->findings.count = kept;
    arena_free(&arena);
}
