#include "report/exports/sqlite/sections.h"

/* These columns come first and in this order, on which a user's `SELECT *` may rely. */
static const char released[] =
    "CREATE TABLE processes (process INT, program TEXT, pid INT, rank INT, host TEXT, "
    "started_unix_ns INT, wall_ns INT, complete INT, simulated INT, lost_records INT);"
    "CREATE TABLE findings (process INT, rule TEXT, count INT, bytes INT, saving_ns INT, "
    "title TEXT, evidence TEXT, advice TEXT, stack INT)";

static const char *sql_name(struct arena *arena, const char *name)
{
    char *plain = arena_format(arena, "%s", name);

    for (char *c = plain; (c = strpbrk(c, "-."));)
        *c = '_';
    return plain;
}

static bool has_column(const struct database *database, const char *table, const char *column)
{
    return !database->has_failed &&
           sqlite3_table_column_metadata(database->db, NULL, table, column, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

void sql_sections_begin(struct sql_sections *sections, struct database *database)
{
    struct arena *arena = &database->arena;

    *sections = (struct sql_sections){database_create(
        database, "sections", "name TEXT, measured INT, incomplete INT, estimated INT")};
    for (const struct section *section = section_table; section->name; section++) {
        const char *name = sql_name(arena, section->name);

        if (has_column(database, name, "process"))
            name = arena_format(arena, "%s_totals", name);
        VEC_PUSH(arena, sections->tables, (struct sql_section){name});
    }
    database_execute(database, released);
}

static sqlite3_stmt *create(struct database *database, const char *name, const struct table *table)
{
    struct arena *arena = table->arena;
    const char *columns = "process", *marks = "?";

    database_execute(database,
                     arena_format(arena, "CREATE TABLE IF NOT EXISTS %s (process INT)", name));
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].key)
            continue;

        const char *column = sql_name(arena, table->columns[i].key);
        enum unit unit = table->columns[i].unit;

        if (!has_column(database, name, column))
            database_execute(database, arena_format(arena, "ALTER TABLE %s ADD COLUMN \"%s\" %s",
                                                    name, column,
                                                    unit == AS_TEXT      ? "TEXT"
                                                    : unit_is_real(unit) ? "REAL"
                                                                         : "INT"));
        columns = arena_format(arena, "%s, \"%s\"", columns, column);
        marks = arena_format(arena, "%s, ?", marks);
    }
    return database_prepare(
        database, arena_format(arena, "INSERT INTO %s (%s) VALUES (%s)", name, columns, marks));
}

/* A job's stacks, and those inside kernels, are not among a trace's own, and so get new ids. */
static struct cell stack_id(struct database *database, const struct profile *profile,
                            const struct stack *stack)
{
    if (!stack || !stack->frames.count)
        return maybe(false, 0);
    if (profile && stack->id)
        return number(stack->id);
    database_insert_stack(database, database->stacks + 1, stack);
    return number(database->stacks);
}

static void write_rows(struct database *database, sqlite3_stmt *insert, const struct table *table,
                       const struct profile *profile)
{
    VEC_EACH(row, table->rows) {
        for (size_t i = 0, bound = 0; i < table->column_count; i++) {
            const struct column *column = &table->columns[i];

            if (column->key)
                database_bind(insert, bound++,
                              column->unit == AS_STACK
                                  ? stack_id(database, profile, row->cells[i].stack)
                                  : row->cells[i],
                              column->unit);
        }
        database_step(database, insert);
    }
}

void sql_sections_write(struct sql_sections *sections, struct database *database,
                        const struct profile *profile, const struct job *job)
{
    for (size_t i = 0; i < sections->tables.count; i++) {
        struct sql_section *sql = &sections->tables.at[i];
        struct arena arena = {0};

        if (!section_table[i].of_job != !job)
            continue;

        struct table table = table_build(&arena, &section_table[i], profile, job);

        if (!sql->insert)
            sql->insert = create(database, sql->name, &table);
        write_rows(database, sql->insert, &table, profile);
        database_insert(database, sections->insert_state, "tiii", sql->name,
                        (uint64_t)table.is_measured, (uint64_t)table_has_losses(&table),
                        (uint64_t)table.is_estimated);
        arena_free(&arena);
    }
}
