/* Every section of the report, as a table of the database. */
#pragma once

#include "report/exports/sqlite/database.h"

struct sql_section {
    const char *name;
    sqlite3_stmt *insert; /* NULL until its first table is written */
};

struct sql_sections {
    sqlite3_stmt *insert_state;
    VEC(struct sql_section) tables; /* in the order of section_table */
};

/* Call it once the tables of events exist, since a section gives way to their names. */
void sql_sections_begin(struct sql_sections *sections, struct database *database);

/* Give a profile for a process's sections, and a job for a job's. */
void sql_sections_write(struct sql_sections *sections, struct database *database,
                        const struct profile *profile, const struct job *job);
