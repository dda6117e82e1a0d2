#include "report/symbols/inlined.h"

#include "report/input/parts.h"
#include "report/symbols/device_owners.h"
#include "report/symbols/names.h"

#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

struct source_file {
    const char *path;
    enum owner owner;
};

struct source_row {
    uint64_t offset;
    const struct source_file *file; /* NULL for the last row, which only ends the others */
    uint32_t line;
    const struct source_row *caller; /* an earlier row, if this one is inlined */
};

struct source_rows {
    struct source_row *at;
    size_t count;
    size_t sure_count; /* later rows have their line, and no caller */
};

#define SECTION_NAMES "\0.debug_line"

/* libdw reads only ELF files, so a table is wrapped in the smallest one. */
struct table_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[sizeof SECTION_NAMES];
    uint8_t table[];
};

static struct table_image *image_of(struct byte_run table)
{
    struct table_image *image = checked_realloc(NULL, 1, sizeof *image + table.size);

    *image = (struct table_image){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_EXEC,
                   .e_version = EV_CURRENT,
                   .e_shoff = offsetof(struct table_image, sections),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = COUNT_OF(image->sections),
                   .e_shstrndx = 1},
        .sections[1] = {.sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct table_image, names),
                        .sh_size = sizeof image->names},
        .sections[2] = {.sh_name = 1,
                        .sh_type = SHT_PROGBITS,
                        .sh_offset = offsetof(struct table_image, table),
                        .sh_size = table.size},
        .names = SECTION_NAMES,
    };
    memcpy(image->table, table.at, table.size);
    return image;
}

static const struct source_file *file_of(struct inlined_calls *calls, struct arena *arena,
                                         const char *path)
{
    void **slot = map_text_slot(&calls->files, arena, path);

    if (!*slot) {
        struct source_file *file = ARENA_NEW(arena, struct source_file);

        *file = (struct source_file){arena_text(arena, path, strlen(path)), device_owners_of(path)};
        *slot = file;
    }
    return *slot;
}

static bool is_repeat(const struct source_row *row, const struct source_row *before)
{
    return row->offset == before->offset && row->file == before->file &&
           row->line == before->line && row->caller == before->caller;
}

static bool copy_rows(struct inlined_calls *calls, struct arena *arena, Dwarf_Lines *lines,
                      struct source_rows *rows)
{
    struct arena scratch = {0};
    struct map copies = {0};
    bool is_sound = true;

    rows->sure_count = rows->count;
    rows->at = arena_alloc(arena, rows->count * sizeof *rows->at);
    for (size_t i = 0; is_sound && i < rows->count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i), *context = dwarf_linecontext(lines, line);
        struct source_row *row = &rows->at[i];
        const char *file = dwarf_linesrc(line, NULL, NULL);
        bool is_end = false;
        int number = 0;

        dwarf_lineaddr(line, &row->offset);
        dwarf_lineno(line, &number);
        dwarf_lineendsequence(line, &is_end);
        row->file = file && !is_end ? file_of(calls, arena, file) : NULL;
        row->line = (uint32_t)number;
        row->caller =
            i < rows->sure_count ? map_find(&copies, &context, sizeof(Dwarf_Line *)) : NULL;
        is_sound =
            file && (!context || i >= rows->sure_count || (row->caller && row->caller->file));
        /* ptxas does not count a row that it repeats, so later ones name the wrong callers. */
        if (i > 0 && i < rows->sure_count && is_repeat(row, row - 1)) {
            row->caller = NULL;
            rows->sure_count = i;
        }
        *map_slot(&copies, &scratch, &line, sizeof(Dwarf_Line *)) = row;
    }
    arena_free(&scratch);
    return is_sound;
}

/* No rows if the table is damaged. */
static struct source_rows *read_rows(struct inlined_calls *calls, const struct catalog *catalog,
                                     struct byte_run table)
{
    struct source_rows *rows = ARENA_NEW(catalog->arena, struct source_rows);

    calls->table_bytes += table.size;
    if (!table.size || calls->table_bytes > TRACE_MAX_CODE)
        return rows;
    elf_version(EV_CURRENT);

    struct table_image *image = image_of(table);
    Elf *elf = elf_memory((char *)image, sizeof *image + table.size);
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *lines;
    Dwarf_Off next;

    if (dwarf_next_lines(dwarf, 0, &next, &unit, NULL, NULL, &lines, &rows->count) != 0 ||
        !copy_rows(calls, catalog->arena, lines, rows))
        rows->count = 0;
    dwarf_end(dwarf);
    elf_end(elf);
    free(image);
    return rows;
}

/* Of the rows at one offset the last is the innermost, and the others are its callers. */
static const struct source_row *row_at(const struct source_rows *rows, uint64_t offset)
{
    size_t low = 0, high = rows->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (rows->at[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && rows->at[low - 1].file ? &rows->at[low - 1] : NULL;
}

static const struct source_rows *rows_of(struct inlined_calls *calls, const struct catalog *catalog,
                                         uint64_t id)
{
    struct joined_parts *table = parts_join(catalog, RECORD_LINE_TABLE, id);

    if (!table->derived)
        table->derived = read_rows(calls, catalog, table->bytes);
    return table->derived;
}

static bool is_past_kernel(const struct catalog *catalog, uint64_t id, uint64_t offset)
{
    const struct definition *table = catalog_find(catalog, RECORD_LINE_TABLE, id);

    return table && offset >= table->record.line_table.code_size;
}

/* NULL unless the table puts the instruction on the line that CUPTI gave it. */
static const struct source_row *find_row(struct inlined_calls *calls, struct resolver *resolver,
                                         const struct record_instruction *instruction,
                                         const char *file)
{
    const struct catalog *catalog = resolver->catalog;

    if (is_past_kernel(catalog, instruction->line_table, instruction->offset))
        return NULL;

    const struct source_rows *rows = rows_of(calls, catalog, instruction->line_table);
    const struct source_row *row = row_at(rows, instruction->offset);

    if (row && row < rows->at + rows->sure_count && row->line == instruction->line &&
        strcmp(names_basename(row->file->path), names_basename(file)) == 0)
        return row;
    if (!calls->has_warned)
        VEC_PUSH(catalog->arena, resolver->warnings,
                 "a kernel's line table is damaged or disagrees with its samples, so some hot "
                 "lines lack their callers");
    calls->has_warned = true;
    return NULL;
}

static struct frames frames_from(struct resolver *resolver, const struct source_row *row,
                                 uint64_t offset)
{
    struct arena *arena = resolver->catalog->arena;
    size_t indexes[TRACE_MAX_DEPTH], count = 0;

    for (; row && count < TRACE_MAX_DEPTH; row = row->caller) {
        struct frame *frame = ARENA_NEW(arena, struct frame);

        *frame = (struct frame){.file = row->file->path,
                                .offset = offset,
                                .line = row->line,
                                .is_inlined = row->caller != NULL,
                                .owner = row->file->owner};
        indexes[count++] = resolver->table.list.count;
        VEC_PUSH(arena, resolver->table.list, frame);
    }
    return stacks_frames(resolver, indexes, count);
}

struct frames inlined_frames(struct inlined_calls *calls, struct resolver *resolver,
                             const struct record_instruction *instruction)
{
    const char *file = catalog_string(resolver->catalog, instruction->file);

    if (!file)
        return (struct frames){0};

    const struct source_row *found =
        instruction->line_table ? find_row(calls, resolver, instruction, file) : NULL;
    struct source_row own = {instruction->offset, file_of(calls, resolver->catalog->arena, file),
                             (uint32_t)instruction->line, found ? found->caller : NULL};

    return frames_from(resolver, &own, instruction->offset);
}

struct frames inlined_frames_at(struct inlined_calls *calls, struct resolver *resolver,
                                uint64_t line_table, uint64_t offset)
{
    const struct catalog *catalog = resolver->catalog;
    const struct source_row *row = !line_table || is_past_kernel(catalog, line_table, offset)
                                       ? NULL
                                       : row_at(rows_of(calls, catalog, line_table), offset);

    return row && row->line ? frames_from(resolver, row, offset) : (struct frames){0};
}

const struct frame *inlined_caller(const struct frames *frames)
{
    for (size_t i = 1; i < frames->count; i++)
        if (frames_at(frames, i)->owner == OWNER_USER && frames_at(frames, i)->line)
            return frames_at(frames, i);
    return NULL;
}
