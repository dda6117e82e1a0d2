/* The report as JSON: everything that the text shows, uncut. */
#include "report/util/json.h"
#include "report/views/views.h"

enum { JSON_FORMAT = 1, INDENTED_DEPTH = 4 };

static void write_stack(struct json *json, const char *key, const struct stack *stack)
{
    json_open(json, key, '[');
    for (size_t i = 0; stack && i < stack->frames.count; i++) {
        const struct frame *frame = frames_at(&stack->frames, i);

        json_open(json, NULL, '{');
        json_text(json, "function", frame->function);
        json_text(json, "file", frame->file);
        json_maybe(json, "line", frame->file, frame->line);
        json_text(json, "module", frame->module);
        json_maybe(json, "offset", !frame->is_script, frame->offset);
        json_flag(json, "inlined", frame->is_inlined);
        json_flag(json, "user", frame->owner == OWNER_USER && !frame_is_entry_point(frame));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_cell(struct json *json, const char *key, const struct cell *cell, enum unit unit)
{
    if (!cell->is_known)
        json_null(json, key);
    else if (unit == AS_TEXT)
        json_text(json, key, cell->text);
    else if (unit == AS_STACK)
        write_stack(json, key, cell->stack);
    else if (unit == AS_FLAG)
        json_flag(json, key, cell->number);
    else if (unit_is_real(unit))
        json_real(json, key, cell->real);
    else
        json_number(json, key, cell->number);
}

/* Neighbouring "a.b" columns make one object, which is null if they were not measured. */
static size_t write_group(struct json *json, const struct table *table, const struct row *row,
                          size_t first)
{
    const char *prefix = table->columns[first].key;
    size_t length = strcspn(prefix, "."), end = first;
    const char *key = arena_text(table->arena, prefix, length);

    while (end < table->column_count && table->columns[end].key &&
           strncmp(table->columns[end].key, prefix, length + 1) == 0)
        end++;
    if (!row->cells[first].is_known) {
        json_null(json, key);
        return end;
    }
    json_open(json, key, '{');
    for (size_t i = first; i < end; i++)
        write_cell(json, table->columns[i].key + length + 1, &row->cells[i],
                   table->columns[i].unit);
    json_close(json, '}');
    return end;
}

static void write_members(struct json *json, const struct table *table, const struct row *row)
{
    for (size_t i = table->section->flags & KEYED ? 1 : 0; i < table->column_count; i++) {
        const char *key = table->columns[i].key;

        if (key && strchr(key, '.'))
            i = write_group(json, table, row, i) - 1;
        else if (key)
            write_cell(json, key, &row->cells[i], table->columns[i].unit);
    }
}

/* The members that INLINE sections give to the object with this key. */
static void write_inline(struct json *json, struct arena *arena, const char *key,
                         const struct profile *profile, const struct job *job)
{
    for (const struct section *section = section_table; section->name; section++) {
        if (!section->of_job != !job || !(section->flags & INLINE) ||
            strcmp(section->key, key) != 0)
            continue;

        struct table table = table_build(arena, section, profile, job);

        VEC_EACH(row, table.rows)
            write_members(json, &table, row);
    }
}

static void write_table(struct json *json, const struct table *table, const struct profile *profile,
                        const struct job *job)
{
    unsigned flags = table->section->flags;
    const char *key = table->section->key, *brackets = flags & (KEYED | ONE_ROW) ? "{}" : "[]";

    if (!table->is_measured || ((flags & ONE_ROW) && !table->rows.count)) {
        json_null(json, key);
        return;
    }
    json_open(json, key, brackets[0]);
    if (flags & KEYED)
        write_inline(json, table->arena, key, profile, job);
    VEC_EACH(row, table->rows) {
        if (flags & LIST) {
            write_cell(json, NULL, &row->cells[0], table->columns[0].unit);
        } else if (flags & ONE_ROW) {
            write_members(json, table, row);
        } else {
            json_open(json, flags & KEYED ? row->cells[0].text : NULL, '{');
            write_members(json, table, row);
            json_close(json, '}');
        }
    }
    json_close(json, brackets[1]);
}

static void write_texts(struct json *json, const char *key, const char *const *texts, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, texts[i]);
    json_close(json, ']');
}

/* Asking for an INLINE section brings the one that holds it. */
static bool is_wanted(const struct view *view, const struct section *section)
{
    VEC_EACH(asked, view->sections)
        if (!(*asked)->of_job == !section->of_job && strcmp((*asked)->key, section->key) == 0)
            return true;
    return !view->sections.count || (section->flags & FACTS);
}

/* Give a profile for a process, and a job for a job. */
static void write_sections(struct json *json, const struct view *view,
                           const struct profile *profile, const struct job *job)
{
    struct arena arena = {0};
    VEC(const char *) incomplete = {0}, estimated = {0};

    json_open(json, job ? "job" : NULL, '{');
    write_inline(json, &arena, "", profile, job);
    for (const struct section *section = section_table; section->name; section++) {
        if (!section->of_job != !job || (section->flags & INLINE) || !is_wanted(view, section))
            continue;

        struct table table = table_build(&arena, section, profile, job);
        bool is_listed = table.is_measured && !(section->flags & FACTS);

        write_table(json, &table, profile, job);
        if (is_listed && table.is_incomplete)
            VEC_PUSH(&arena, incomplete, section->key);
        if (is_listed && table.is_estimated)
            VEC_PUSH(&arena, estimated, section->key);
    }
    write_texts(json, "incomplete", incomplete.at, incomplete.count);
    write_texts(json, "estimated", estimated.at, estimated.count);
    json_close(json, '}');
    arena_free(&arena);
}

void view_json(const struct view *view, struct run *run)
{
    struct json json = {view->out, .indented_depth = INDENTED_DEPTH};
    struct job job;

    job_build(&job, run);
    json_open(&json, NULL, '{');
    json_number(&json, "format", JSON_FORMAT);
    json_open(&json, "processes", '[');
    VEC_EACH(rank, job.processes) {
        struct profile *profile = job_profile(&job, *rank);

        if (profile)
            write_sections(&json, view, profile, NULL);
        job_release_profile(&job, *rank);
    }
    json_close(&json, ']');
    if (view_is_job(view, &job) || view_asked_for_job(view))
        write_sections(&json, view, NULL, &job);
    else
        json_null(&json, "job");
    json_close(&json, '}');
    job_free(&job);
}
