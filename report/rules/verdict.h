/* What the rules have found in one process or in a job, and what its report must admit. */
#pragma once

#include "report/analyses/model.h"
#include "report/rules/rows.h"

/* Steps that waste this much are no sliver, however long the rest of the run is. */
#define NOTICEABLE_NS (50 * NS_PER_MS)

struct finding {
    const char *rule;        /* the name, and... */
    enum rule_id id;         /* ...the row, both of which verdict_add fills in */
    const struct line *line; /* NULL if it is about no one line */
    const struct stack *stack;
    const struct site *site;     /* if it is about one, which may say more than the line */
    const struct rank *rank;     /* of a job's finding that is about one process */
    const struct kernel *kernel; /* if it is about the inside of one, or its launch's shape */
    const char *kind; /* or NULL. It chooses the advice, and keeps a line's findings apart */
    uint64_t count, bytes;
    bool has_saving;
    uint64_t saving_ns;
    uint64_t least_ns; /* it is dropped if it saves less, together with the others of its pattern */
    bool happens_once; /* in set-up, and so no more often in a longer run */
    uint64_t rounds;   /* how often it recurs, where that is not at its own line */
    uint64_t step_ns;  /* the saving in one steady step; 0 unless it is in the steps */
    bool dominates;    /* a run of real length, even if it is in set-up */
    bool is_deferred;  /* there are steps, and it comes after their findings */
    bool is_footnote;
    int urgency; /* above 0 comes before every saving, below 0 after */
    enum { NOT_APPLICABLE, REMOVABLE, NOT_REMOVABLE, MAYBE_REMOVABLE } removable;
    const char *title, *evidence, *advice;
    const char *caveat;  /* follows the advice, or a framework's in its place; may be NULL */
    const char *pattern; /* what the line called; a rule's findings that share it become one */
    uint64_t
        others; /* further cases at the same line or of the same pattern, counted in the figures */
    const char *other_title;
    VEC(struct judged_kernel) other_kernels; /* of those cases, with their savings */
    uint64_t own_ns; /* with others: the saving of the case that the title describes */
};

enum { URGENT = 1, FATAL = 2, MINOR = -1 };

struct verdict {
    struct arena *arena;
    const struct rule_row *applying; /* the rule that is at work */
    VEC(struct finding) findings;    /* in the end, the most valuable first */
    VEC(const char *) notes;
    uint64_t suppressed;
    SIDE_TABLE(bool) explained; /* lines whose time a finding has taken as its own */
};

/* A second finding for the same rule, line and kind is folded into the first. */
void verdict_add(struct verdict *verdict, struct finding finding);

/*
 * Whether a rule to which the one at work gives way has a finding at this line. One that will be
 * dropped as too small does not count.
 */
bool verdict_gives_way(const struct verdict *verdict, const struct line *line);

/* Of any one finding of these rules so far. */
uint64_t verdict_largest_saving(const struct verdict *verdict, uint64_t rules);

void verdict_explain(struct verdict *verdict, const struct line *line);

static inline bool verdict_explains(const struct verdict *verdict, const struct line *line)
{
    return *SIDE_READ(verdict->explained, line->index);
}

/* Caps each saving at `available_ns`, and puts the findings in order. */
void verdict_close(struct verdict *verdict, uint64_t available_ns);

/* For a process's closed verdict: prices the findings of its steps for a step, and puts them first.
 */
void verdict_lead_with_steps(struct verdict *verdict, const struct model *model);
__attribute__((format(printf, 2, 3))) void verdict_note(struct verdict *verdict, const char *format,
                                                        ...);

/* For qsort over findings. */
int verdict_compare(const void *left, const void *right);
