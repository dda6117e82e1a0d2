/*
 * People name one thing in many ways: pytorch-lightning, pytorch_lightning/, transformers.trainer,
 * trainer.py, libfoo.so.1. So patterns and paths are both brought to one form, in lower case, with
 * _ for - and / for a dot. A pattern matches a run of whole parts.
 */
#include "report/symbols/mine.h"

#include "report/symbols/names.h"
#include "report/util/escape.h"
#include "report/util/pasted.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { NAMED_PACKAGES = 8 };

static struct {
    pthread_mutex_t lock;
    struct arena arena;
    bool has_read_variable, has_looked;
    struct mine mine;
    VEC(struct asked_form {
        const char *typed; /* the same pointer for all forms of one pattern */
        bool has_matched;
    })
    forms;
    VEC(const char *) packages; /* that were met */
} asked = {PTHREAD_MUTEX_INITIALIZER};

static char *to_form(char *text)
{
    char *out = text;

    for (const char *c = text; *c; c++) {
        int next = *c == '-' ? '_' : *c == '.' ? '/' : tolower((unsigned char)*c);

        if (next != '/' || out == text || out[-1] != '/')
            *out++ = (char)next;
    }
    out -= out > text && out[-1] == '/';
    *out = '\0';
    return text;
}

static void add_form(const char *typed, const char *text)
{
    struct arena *arena = &asked.arena;
    const char *form = to_form(arena_format(arena, "%s", text));

    form += *form == '/';
    VEC_PUSH(arena, asked.mine.forms, form);
    VEC_PUSH(arena, asked.forms, (struct asked_form){typed});
    asked.mine.text = arena_format(arena, "%s%s\n", asked.mine.text ? asked.mine.text : "", form);
}

/* A shell leaves the ~ of --mine=~/src alone. */
static const char *with_home(const char *pattern)
{
    const char *home = getenv("HOME");

    return home && pattern[0] == '~' && (!pattern[1] || pattern[1] == '/')
               ? arena_format(&asked.arena, "%s%s", home, pattern + 1)
               : pattern;
}

/* A path also stands for itself, since the trace may come from another machine. */
static void add_pattern(const char *typed)
{
    const char *pattern = with_home(typed);
    char resolved[PATH_MAX];

    if (realpath(pattern, resolved))
        add_form(typed, resolved);
    if (strncmp(pattern, "-l", strlen("-l")) == 0)
        pattern += strlen("-l");
    if (pattern[strspn(pattern, "./")])
        add_form(typed, arena_text(&asked.arena, pattern, strcspn(pattern, "=")));
}

static char *trimmed(char *text)
{
    static const char around[] = " \t\r\"'`";

    for (size_t length = strlen(text); length && strchr(around, text[length - 1]); length--)
        text[length - 1] = '\0';
    return text + strspn(text, around);
}

/* A folder's own name may hold any of the separators. */
static void add_list(char *list)
{
    char resolved[PATH_MAX], *rest;

    if (realpath(with_home(list), resolved)) {
        add_pattern(list);
        return;
    }

    const char *separators = strchr(list, '/') ? ",:;" : ",:; \t";

    for (char *word = strtok_r(list, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest))
        if (*(word = trimmed(word)))
            add_pattern(word);
}

bool mine_ask_for(const char *text)
{
    size_t before = asked.forms.count;
    char *lines = pasted_as_typed(&asked.arena, text), *rest;

    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        add_list(trimmed(line));
    return asked.forms.count > before;
}

const struct mine *mine_asked(void)
{
    const char *variable = getenv("CUPROF_MINE");

    pthread_mutex_lock(&asked.lock);
    if (!asked.has_read_variable && variable)
        mine_ask_for(variable);
    asked.has_read_variable = true;
    pthread_mutex_unlock(&asked.lock);
    return &asked.mine;
}

const struct mine *mine_from_text(struct arena *arena, const char *text)
{
    struct mine *mine = ARENA_NEW(arena, struct mine);

    mine->text = text;
    for (const char *end; text && (end = strchr(text, '\n')); text = end + 1)
        VEC_PUSH(arena, mine->forms, arena_text(arena, text, (size_t)(end - text)));
    return mine;
}

/* A path in the patterns' form. */
struct parts {
    char text[PATH_MAX];
    size_t environment; /* the length of what holds its Python, or 0 */
    size_t package;     /* where its installed package begins, or 0 */
};

static void split(struct parts *parts, const char *path)
{
    static const char *const roots[] = {"/lib/python3", "/lib64/python3", "/site_packages/",
                                        "/dist_packages/"};

    snprintf(parts->text, sizeof parts->text, "%s", path ? path : "");
    to_form(parts->text);
    parts->environment = parts->package = 0;
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        const char *root = strstr(parts->text, roots[i]);

        if (root && !parts->environment)
            parts->environment = (size_t)(root - parts->text) + 1;
        if (root && strstr(roots[i], "_packages"))
            parts->package = (size_t)(root - parts->text) + strlen(roots[i]);
    }
}

static bool begins(const char *form, const char *text)
{
    return fnmatch(form, text, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

/* A project's folder may hold a whole environment, and one may be named after its project. */
static bool ends_above_python(const char *form, struct parts *parts, size_t start)
{
    if (start >= parts->environment)
        return false;

    char *end = parts->text + parts->environment - 1, kept = *end;

    *end = '\0';

    bool does = begins(form, parts->text + start);

    *end = kept;
    return does;
}

/* A framework has folders of every common name, so a pattern must begin with its package. */
static bool is_in_path(const char *form, const char *path, bool is_framework)
{
    struct parts parts;

    split(&parts, path);
    for (size_t start = 0; parts.text[start] && (!is_framework || start <= parts.package); start++)
        if ((!start || parts.text[start - 1] == '/') && (!is_framework || parts.package) &&
            begins(form, parts.text + start) && !ends_above_python(form, &parts, start))
            return true;
    return false;
}

static bool is_named(const char *form, const char *name)
{
    struct parts parts;

    split(&parts, name);
    return name && begins(form, parts.text);
}

static bool names_library(const char *form, const char *path)
{
    const char *name = path ? names_basename(path) : "", *last = strstr(form, "/lib");

    /* A path to one file, too. */
    if (last && strstr(last, "/so") && is_in_path(form, path, false))
        return true;
    return is_named(form, name) ||
           (strncmp(name, "lib", strlen("lib")) == 0 && is_named(form, name + strlen("lib")));
}

bool mine_has_module(const struct mine *mine, const char *path)
{
    VEC_EACH(form, mine->forms)
        if (names_library(*form, path) || is_in_path(*form, path, false))
            return true;
    return false;
}

/*
 * Native code with no lines would only hide the Python line that called it, unless its library was
 * named outright. What a library has inlined from others' headers stays theirs.
 */
static bool has_frame(const char *form, const struct frame *frame)
{
    if (frame->is_script)
        return is_in_path(form, frame->file, frame->owner == OWNER_FRAMEWORK) ||
               (is_named(form, frame->owner_name) && owners_package_of(frame).start);
    if (frame->file && is_in_path(form, frame->file, false))
        return true;
    if (owners_is_from_headers(frame))
        return false;
    if (frame->owner == OWNER_LIBRARY && is_named(form, frame->owner_name))
        return true;
    return names_library(form, frame->module) ||
           ((frame->file || frame->owner == OWNER_USER) &&
            is_in_path(form, frame->module, frame->owner == OWNER_FRAMEWORK));
}

static void note_package(const struct frame *frame)
{
    struct package_name package = owners_package_of(frame);

    if (!package.start || asked.packages.count >= NAMED_PACKAGES)
        return;
    VEC_EACH(met, asked.packages)
        if (strlen(*met) == package.length && memcmp(*met, package.start, package.length) == 0)
            return;
    VEC_PUSH(&asked.arena, asked.packages, arena_text(&asked.arena, package.start, package.length));
}

void mine_note_packages(const struct frame *frames, size_t depth)
{
    pthread_mutex_lock(&asked.lock);
    for (size_t i = depth; i-- > 0 && !owners_is_import(&frames[i]);)
        note_package(&frames[i]);
    pthread_mutex_unlock(&asked.lock);
}

bool mine_has_frame(const struct mine *mine, const struct frame *frame)
{
    bool has = false;

    for (size_t i = 0; i < mine->forms.count; i++) {
        bool matches = has_frame(mine->forms.at[i], frame);

        has |= matches;
        if (mine != &asked.mine)
            continue;
        pthread_mutex_lock(&asked.lock);
        asked.has_looked = true;
        asked.forms.at[i].has_matched |= matches;
        pthread_mutex_unlock(&asked.lock);
    }
    return has;
}

static bool has_matched(const char *typed)
{
    VEC_EACH(form, asked.forms)
        if (form->typed == typed && form->has_matched)
            return true;
    return false;
}

void mine_tell_unmatched(void)
{
    const char *packages = "", *last = NULL;

    VEC_EACH(package, asked.packages)
        packages = arena_format(&asked.arena, "%s%s%s", packages,
                                *packages ? ", " : "; among their packages are ", *package);
    VEC_EACH(form, asked.forms) {
        if (asked.has_looked && form->typed != last && !has_matched(form->typed))
            complain("--mine %s matches nothing in this run's stacks%s", form->typed, packages);
        last = form->typed;
    }
}
