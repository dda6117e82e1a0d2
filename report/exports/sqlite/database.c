#include "report/exports/sqlite/database.h"

#include "report/util/escape.h"

#include <stdlib.h>

static void check(struct database *database, bool ok)
{
    if (!ok)
        complain("cannot write the database: %s", sqlite3_errmsg(database->db));
    database->has_failed = !ok;
}

void database_execute(struct database *database, const char *sql)
{
    if (!database->has_failed)
        check(database, sqlite3_exec(database->db, sql, NULL, NULL, NULL) == SQLITE_OK);
}

sqlite3_stmt *database_prepare(struct database *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    if (!database->has_failed)
        check(database, sqlite3_prepare_v2(database->db, sql, -1, &statement, NULL) == SQLITE_OK);
    return statement;
}

sqlite3_stmt *database_create(struct database *database, const char *name, const char *columns)
{
    struct arena *arena = &database->arena;
    const char *marks = "?, ?";

    for (const char *c = columns; (c = strchr(c, ',')); c++)
        marks = arena_format(arena, "%s, ?", marks);
    database_execute(database,
                     arena_format(arena, "CREATE TABLE %s (process INT, %s)", name, columns));
    return database_prepare(database,
                            arena_format(arena, "INSERT INTO %s VALUES (%s)", name, marks));
}

void database_open(struct database *database, const char *path)
{
    *database = (struct database){0};
    check(database, sqlite3_open(path, &database->db) == SQLITE_OK);
    /* No journal: the draft is thrown away if anything fails. */
    database_execute(database, "PRAGMA journal_mode = OFF; PRAGMA user_version = 1; BEGIN");
    database->insert_frame = database_create(
        database, "frames",
        "stack INT, depth INT, function TEXT, file TEXT, line INT, module TEXT, is_site INT");
}

bool database_close(struct database *database)
{
    database_execute(database, "COMMIT");
    for (sqlite3_stmt *each; database->db && (each = sqlite3_next_stmt(database->db, NULL));)
        sqlite3_finalize(each);
    sqlite3_close(database->db);
    arena_free(&database->arena);
    return !database->has_failed;
}

void database_bind(sqlite3_stmt *statement, size_t column, struct cell cell, enum unit unit)
{
    int place = (int)column + 2;

    if (!statement)
        return;
    if (!cell.is_known)
        sqlite3_bind_null(statement, place);
    else if (unit == AS_TEXT)
        sqlite3_bind_text(statement, place, escape_copy(cell.text, FOR_UTF8), -1, free);
    else if (unit_is_real(unit))
        sqlite3_bind_double(statement, place, cell.real);
    else
        sqlite3_bind_int64(statement, place, (sqlite3_int64)cell.number);
}

void database_step(struct database *database, sqlite3_stmt *statement)
{
    if (database->has_failed)
        return;
    sqlite3_bind_int64(statement, 1, (sqlite3_int64)database->process);
    check(database, sqlite3_step(statement) == SQLITE_DONE);
    sqlite3_reset(statement);
}

void database_insert(struct database *database, sqlite3_stmt *statement, const char *types, ...)
{
    va_list values;

    va_start(values, types);
    for (size_t i = 0; types[i]; i++) {
        if (types[i] == 't') {
            database_bind(statement, i, text(va_arg(values, const char *)), AS_TEXT);
        } else {
            uint64_t value = va_arg(values, uint64_t);

            database_bind(statement, i, maybe(value || types[i] == 'i', value), AS_COUNT);
        }
    }
    va_end(values);
    database_step(database, statement);
}

void database_insert_stack(struct database *database, uint64_t id, const struct stack *stack)
{
    struct arena arena = {0};
    const struct frame *own = stacks_locate(&arena, &stack->frames).frame;

    for (uint64_t depth = 0; depth < stack->frames.count; depth++) {
        const struct frame *frame = frames_at(&stack->frames, depth);

        database_insert(database, database->insert_frame, "iittnti", id, depth, frame->function,
                        frame->file, (uint64_t)frame->line, frame->module,
                        (uint64_t)(frame == own));
    }
    database->stacks = larger(database->stacks, id);
    arena_free(&arena);
}
