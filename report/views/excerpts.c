#include "report/views/excerpts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { LARGEST_FILE = 16 << 20, LONGEST_LINE = 400 };

static const char *suffix_of(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot ? dot + 1 : "";
}

/* A trace may come from anyone, and must not be able to put just any file on a page. */
static bool is_source(const char *path)
{
    static const char *const suffixes[] = {
        "c",   "cc", "cpp", "cxx", "c++", "cu",  "cuh", "h",   "hh",  "hpp", "hxx", "inl", "ipp",
        "tpp", "f",  "for", "f77", "f90", "f95", "f03", "f08", "cuf", "py",  "pyx", "rs",  "jl",
    };

    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strcasecmp(suffix_of(path), suffixes[i]) == 0)
            return path[0] == '/';
    return false;
}

/*
 * When the frame's code was fixed: at the build of its binary, or else at the start of the run. A
 * line inside a kernel names no binary, so the newest of the user's stands for it.
 */
static uint64_t fixed_at(const struct replay *replay, const struct frame *frame)
{
    bool is_in_kernel =
        !frame->module && !frame->is_script && strcmp(suffix_of(frame->file), "py") != 0;
    uint64_t built = 0;

    VEC_EACH(definition, replay->catalog.by_type[RECORD_MODULE]) {
        const struct record_module *module = &(*definition)->record.module;
        const char *path = catalog_string_or(&replay->catalog, module->path, "?"), *name;

        if (is_in_kernel ? owners_of_module(path, &name) == OWNER_USER : frame->module == path)
            built = larger(built, module->modified);
    }
    return built ? built : replay->header.identity.started_unix_ns;
}

static struct excerpt empty_around(const struct frame *frame)
{
    return (struct excerpt){frame->line > EXCERPT_MARGIN ? frame->line - EXCERPT_MARGIN : 1};
}

static bool has_lines(const struct frame *frame)
{
    return frame && frame->file && frame->line && frame_is_users(frame);
}

static void read_lines(struct arena *arena, FILE *in, uint32_t middle, struct excerpt *excerpt)
{
    char *line = NULL;
    size_t size = 0;

    for (uint64_t number = 1;
         number <= (uint64_t)middle + EXCERPT_MARGIN && getline(&line, &size, in) >= 0; number++)
        if (number >= excerpt->first)
            VEC_PUSH(arena, excerpt->lines,
                     arena_text(arena, line, smaller(strcspn(line, "\r\n"), LONGEST_LINE)));
    free(line);
    if (excerpt->first + excerpt->lines.count <= middle) {
        excerpt->lines.count = 0;
        excerpt->is_outdated = true;
    }
}

static struct excerpt excerpt_of_file(struct arena *arena, const struct replay *replay,
                                      const struct frame *frame)
{
    struct stat status;

    if (!has_lines(frame) || !is_source(frame->file) || stat(frame->file, &status) != 0 ||
        !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
        return (struct excerpt){0};

    struct excerpt excerpt = empty_around(frame);
    uint64_t modified =
        (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;

    excerpt.is_outdated = modified > fixed_at(replay, frame);

    FILE *in = excerpt.is_outdated ? NULL : fopen(frame->file, "re");

    if (in) {
        read_lines(arena, in, frame->line, &excerpt);
        fclose(in);
    }
    return excerpt;
}

static struct excerpt excerpt_of_pack(struct arena *arena, const struct catalog *catalog,
                                      const struct frame *frame)
{
    struct excerpt excerpt = empty_around(frame);
    const char *found[2 * EXCERPT_MARGIN + 1] = {0};

    VEC_EACH(definition, catalog->by_type[RECORD_SOURCE_LINE]) {
        const struct record *record = &(*definition)->record;
        uint64_t place = record->source_line.line - excerpt.first;

        if (place <= frame->line - excerpt.first + EXCERPT_MARGIN &&
            strcmp(catalog_string_or(catalog, record->source_line.file, ""), frame->file) == 0)
            found[place] = record->data;
    }
    for (size_t i = 0; i < COUNT_OF(found) && found[i]; i++)
        VEC_PUSH(arena, excerpt.lines, found[i]);
    if (excerpt.first + excerpt.lines.count <= frame->line)
        excerpt.lines.count = 0;
    return excerpt;
}

struct excerpt excerpt_of(struct arena *arena, const struct replay *replay,
                          const struct frame *frame)
{
    struct excerpt packed =
        has_lines(frame) ? excerpt_of_pack(arena, &replay->catalog, frame) : (struct excerpt){0};

    return packed.lines.count ? packed : excerpt_of_file(arena, replay, frame);
}

const char *excerpt_line(struct arena *arena, const struct replay *replay,
                         const struct frame *frame)
{
    struct excerpt excerpt = excerpt_of(arena, replay, frame);

    if (!excerpt.lines.count)
        return NULL;

    const char *line = excerpt.lines.at[frame->line - excerpt.first];
    char *words = arena_format(arena, "%s", line + strspn(line, " \t"));

    for (char *tab = words; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return *words ? words : NULL;
}
