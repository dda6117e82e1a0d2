/*
 * Every table of the report is built once, as data, and each view draws it. So text, JSON, CSV and
 * HTML cannot disagree. A section is one function and one row in sections.c.
 */
#pragma once

#include "report/runs/job.h"

struct column {
    const char *key;   /* in JSON and CSV; "a.b" nests. NULL for text and HTML only */
    const char *title; /* NULL keeps it out of text and HTML */
    enum unit unit;
};

struct cell {
    bool is_known;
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
    KEYED = 1 << 0,       /* in JSON an object, keyed by the first column */
    ON_REQUEST = 1 << 1,  /* in text only with --section */
    WITH_STACKS = 1 << 2, /* ...or with --stacks */
    ALL_ROWS = 1 << 3,
    GPU_TIMES = 1 << 4, /* estimated, if the times of GPU work are */
};

struct section {
    const char *name, *key;
    void (*of_process)(struct table *table, const struct model *model);
    void (*of_job)(struct table *table, struct job *job);
    void (*of_verdict)(struct table *table, const struct verdict *verdict);
    unsigned flags;
};

/* Ends with a row of zeros. */
extern const struct section section_table[];

const struct section *section_find(const char *name);

/* Give a profile for a process's section, and a job for a job's. */
struct table table_build(struct arena *arena, const struct section *section,
                         struct profile *profile, struct job *job);

/* Rows are shown by falling weight, and in the order added when weights are equal. */
struct row *table_add(struct table *table, uint64_t weight, const struct cell *cells, size_t count);
void table_sort(struct table *table);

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

/* For people. Text is returned as it is, unescaped. */
const char *cell_words(struct arena *arena, const struct cell *cell, enum unit unit);

/* The frames, innermost first, on one line. With `only_users`, just the user's own. */
const char *stack_words(struct arena *arena, const struct stack *stack, bool only_users);

void table_findings(struct table *table, const struct verdict *verdict);
void table_time_spent(struct table *table, const struct model *model);
void table_calls(struct table *table, const struct model *model);
void table_operators(struct table *table, const struct model *model);
void table_tensors(struct table *table, const struct model *model);
void table_kernels(struct table *table, const struct model *model);
void table_launch_sites(struct table *table, const struct model *model);
void table_occupancy(struct table *table, const struct model *model);
void table_stalls(struct table *table, const struct model *model);
void table_hot_lines(struct table *table, const struct model *model);
void table_copies(struct table *table, const struct model *model);
void table_copy_sites(struct table *table, const struct model *model);
void table_waits(struct table *table, const struct model *model);
void table_ranges(struct table *table, const struct model *model);
void table_marks(struct table *table, const struct model *model);
void table_startup(struct table *table, const struct model *model);
void table_devices(struct table *table, const struct model *model);
void table_memory(struct table *table, const struct model *model);
void table_sites(struct table *table, const struct model *model);
void table_call_paths(struct table *table, const struct model *model);
void table_peak(struct table *table, const struct model *model);
void table_leaks(struct table *table, const struct model *model);
void table_unified(struct table *table, const struct model *model);
void table_chart(struct table *table, const struct model *model);
void table_history(struct table *table, const struct model *model);
void table_ledger(struct table *table, const struct model *model);
void table_limits(struct table *table, const struct model *model);
void table_pool(struct table *table, const struct model *model);
void table_ranks(struct table *table, struct job *job);
void table_job_kernels(struct table *table, struct job *job);
void table_job_sites(struct table *table, struct job *job);
