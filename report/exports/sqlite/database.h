/* Writing to an SQLite file. After a failure it complains once, and the calls do nothing more. */
#pragma once

#include "report/tables/table.h"

#include <sqlite3.h>

struct database {
    struct arena arena;
    sqlite3 *db;
    sqlite3_stmt *insert_frame;
    bool has_failed;

    uint64_t process; /* whose rows are being written; 0 for the job */
    uint64_t stacks;  /* the highest id among its frames */
};

void database_open(struct database *database, const char *path);

/* Returns whether everything was written. */
bool database_close(struct database *database);

void database_execute(struct database *database, const char *sql);

/* It lasts until it is finalized or the database is closed. NULL after a failure. */
sqlite3_stmt *database_prepare(struct database *database, const char *sql);

/* Makes a table whose first column is `process`, and returns the statement that adds a row. */
sqlite3_stmt *database_create(struct database *database, const char *name, const char *columns);

/* Counting from 0, without `process`. A stack must have become a number. */
void database_bind(sqlite3_stmt *statement, size_t column, struct cell cell, enum unit unit);

/* Adds the row that has been bound. */
void database_step(struct database *database, sqlite3_stmt *statement);

/* `types` has a letter for each value: i a uint64_t, n one that is NULL when 0, t text or NULL. */
void database_insert(struct database *database, sqlite3_stmt *statement, const char *types, ...);

/* Adds a stack to `frames` under this id. */
void database_insert_stack(struct database *database, uint64_t id, const struct stack *stack);
