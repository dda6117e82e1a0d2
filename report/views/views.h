/* The ways in which a run can be shown. */
#pragma once

#include "report/tables/table.h"

#include <stdio.h>

struct view {
    FILE *out;
    size_t top; /* rows in each table of the text */
    bool is_top_given;
    size_t width;
    bool has_colour, shows_stacks;
    bool shows_all;    /* every table that has rows, whether or not it says much */
    bool shows_each;   /* every process in full, after the job */
    bool is_selective; /* --rank or --pid: the others are not missing */
    VEC(const struct section *) sections; /* empty for the usual ones */
};

void view_text(const struct view *view, struct run *run);
void view_json(const struct view *view, struct run *run);
void view_csv(const struct view *view, struct run *run);
void view_html(const struct view *view, struct run *run);

static inline bool view_asked_for(const struct view *view, const struct section *section)
{
    VEC_EACH(asked, view->sections)
        if (*asked == section)
            return true;
    return false;
}

/* Whether the text keeps to what says something about the run. */
static inline bool view_is_brief(const struct view *view)
{
    return !view->sections.count && !view->shows_all && !view->shows_stacks;
}

/* Whether a section of the job was asked for. */
static inline bool view_asked_for_job(const struct view *view)
{
    VEC_EACH(asked, view->sections)
        if ((*asked)->of_job)
            return true;
    return false;
}

/* Whether there is more to the run than one process. */
static inline bool view_is_job(const struct view *view, const struct job *job)
{
    return job->processes.count > 1 || (job->ranks > 1 && !view->is_selective);
}

/* summary.c: the words of the first screen, made from the tables, for text and HTML. */

struct summary_line {
    const char *label, *words;
};

struct summary {
    const char *headline;
    VEC(struct summary_line) lines;
};

void summary_of_process(struct arena *arena, const struct profile *profile,
                        struct summary *summary);
void summary_of_job(struct arena *arena, const struct job *job, struct summary *summary);

/* text_table.c */

enum style { PLAIN, BOLD, DIM, WARNING, GOOD };

/* A text view of this stream, with colour only on a terminal. */
struct view view_for(FILE *out);
void text_style(const struct view *view, enum style style);
void text_table(const struct view *view, const struct table *table);
void text_stack(const struct view *view, const struct stack *stack);

/* Wraps at spaces. The cursor is at column `indent` already, as are the lines that follow. */
void text_paragraph(const struct view *view, size_t indent, const char *words);
