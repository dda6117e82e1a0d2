/*
 * Every table of the report is built once, as data, and each view and export draws it. So they
 * cannot disagree. A section is one function and one row in sections.def.
 */
#pragma once

#include "report/runs/job.h"

struct column {
    const char *key;   /* in JSON and CSV; "a.b" nests. NULL for text and HTML only */
    const char *title; /* NULL keeps it out of text and HTML */
    enum unit unit;
    bool is_minor; /* the default text gives its room to long names */
};

struct cell {
    bool is_known;
    bool is_incomplete; /* for a loss that affects this figure, and not its whole table */
    union {
        uint64_t number;
        double real;
        const char *text;
        const struct stack *stack;
    };
};

struct row {
    struct cell *cells;
    uint64_t weight;
    size_t order;
    bool is_dull; /* says nothing, so text and HTML leave it out */
};

struct table {
    struct arena *arena;
    const struct section *section;
    const struct column *columns;
    size_t column_count;
    VEC(struct row) rows;
    bool is_measured, is_incomplete;
    bool is_estimated; /* its figures come from samples */
    bool is_dull;      /* says nothing about this run, so the text has it only on request */
    const char *footnote;
};

enum section_flag {
    /* In JSON a section is an array of objects, unless it is one of these: */
    KEYED = 1 << 0,   /* an object, keyed by the first column */
    ONE_ROW = 1 << 1, /* an object, or null with no row. Fill it with table_put */
    LIST = 1 << 2,    /* an array of its one column's values */
    INLINE = 1 << 3, /* its one row's keys join the KEYED section of its key, or with "" the root */

    /* What the first screen puts into words. JSON has them whichever sections were asked for. */
    FACTS = ONE_ROW | LIST,

    ON_REQUEST = 1 << 4,  /* in text only with --section, as FACTS are */
    WITH_STACKS = 1 << 5, /* ...or with --stacks */
    ALL_ROWS = 1 << 6,
    FINDINGS = 1 << 7,  /* the text and the page word these, under "What to fix" */
    CHART = 1 << 8,     /* they draw its second column over time */
    GPU_TIMES = 1 << 9, /* estimated, if the times of GPU work are */
};

struct section {
    const char *name, *key;
    unsigned flags;
    void (*of_model)(struct table *table, const struct model *model);
    void (*of_profile)(struct table *table, const struct profile *profile);
    void (*of_job)(struct table *table, const struct job *job);
};

#define SECTION(name, key, source, function, flags)                                                \
    void function(struct table *table, const struct source *of);
#include "report/tables/sections.def"
#undef SECTION

/* Ends with a row of zeros. */
extern const struct section section_table[];

const struct section *section_find(const char *name);

/* Give a profile for a process's section, and a job for a job's. */
struct table table_build(struct arena *arena, const struct section *section,
                         const struct profile *profile, const struct job *job);

/* Rows are shown by falling weight, and in the order added when weights are equal. */
struct row *table_add(struct table *table, uint64_t weight, const struct cell *cells, size_t count);
void table_sort(struct table *table);

/* Adds a column to a table of one row. A key may be "a.b", as a column's may. */
void table_put(struct table *table, const char *key, enum unit unit, struct cell cell);

/* The column must exist. */
size_t table_column(const struct table *table, const char *key);

/* A figure of a table of one row. It is unknown if the table has no row. */
struct cell table_get(const struct table *table, const char *key);

/* Whether lost records affect any of its figures. */
bool table_has_losses(const struct table *table);

/* For people: a table of one row, turned so that each figure has a row. Others stay as they are. */
struct table table_upright(const struct table *table);

#define TABLE_COLUMNS(table, ...)                                                                  \
    static const struct column columns[] = {__VA_ARGS__};                                          \
    (table)->columns = columns;                                                                    \
    (table)->column_count = COUNT_OF(columns)
#define TABLE_ROW(table, weight, ...)                                                              \
    table_add(table, weight, (const struct cell[]){__VA_ARGS__},                                   \
              sizeof((const struct cell[]){__VA_ARGS__}) / sizeof(struct cell))

static inline struct cell maybe(bool is_known, uint64_t value)
{
    return (struct cell){is_known, .number = value};
}

static inline struct cell number(uint64_t value)
{
    return maybe(true, value);
}

static inline struct cell flag(bool value)
{
    return number(value);
}

static inline struct cell real(bool is_known, double value)
{
    return (struct cell){is_known, .real = value};
}

static inline struct cell text(const char *value)
{
    return (struct cell){value != NULL, .text = value};
}

static inline struct cell stack_cell(const struct stack *value)
{
    return (struct cell){true, .stack = value};
}

static inline struct cell incomplete_if(bool is_incomplete, struct cell cell)
{
    cell.is_incomplete = is_incomplete;
    return cell;
}

static inline bool unit_is_real(enum unit unit)
{
    return unit == AS_SHARE || unit == AS_RATE || unit == AS_REAL;
}

/* For people. Text is returned as it is, unescaped. */
const char *cell_words(struct arena *arena, const struct cell *cell, enum unit unit);

/* The frames, innermost first, on one line. With `only_users`, just the user's own. */
const char *stack_words(struct arena *arena, const struct stack *stack, bool only_users);
