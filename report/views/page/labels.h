/* What the things on a timeline are called, and how they are coloured. Equal labels are one. */
#pragma once

#include "report/views/page/dictionary.h"

/* Most are the account's kinds. */
enum shade {
    SHADE_GPU,
    SHADE_COPY,
    SHADE_HOST,
    SHADE_BLOCKED,
    SHADE_CUDA_CALL,
    SHADE_COMMUNICATION,
    SHADE_RANK_WAIT,
    SHADE_STARTUP,
    SHADE_CUPROF,
    SHADE_UNEXPLAINED,
    SHADE_OUTSIDE,
    SHADE_RANGE,
    SHADES
};

extern const char *const shade_names[SHADES];

struct timeline_label {
    enum shade shade;
    const char *name, *detail; /* the detail may be NULL */
    const struct stack *stack; /* may be NULL */
    const char *full_name;     /* a kernel's, or NULL */
};

struct timeline_labels {
    struct arena *arena;
    struct profile *profile; /* whose lines and kernels name the events of a second reading */
    struct map by_event, by_line, thread_names;
};

/* For GPU work, a call, an allocation, a free, a span, a range, a mark or a host sample. */
const struct timeline_label *labels_find(struct timeline_labels *labels,
                                         const struct record *record);

/* For the part of a call of MPI, or of a kernel of NCCL's, before the other ranks came. */
const struct timeline_label *labels_find_wait(struct timeline_labels *labels,
                                              const struct record *record);

void labels_name_thread(struct timeline_labels *labels, const struct record_thread_name *record);

/* "Main thread", or "Thread 4123 (loader)" once it has that name. */
const char *labels_thread(struct timeline_labels *labels, uint64_t thread);

/* The labels that one process's timelines use, numbered from 1. */
struct label_numbers {
    struct page *page;
    struct map by_label;
    VEC(const struct timeline_label *) list;
};

uint64_t labels_number(struct label_numbers *numbers, const struct timeline_label *label);
void labels_write(const struct label_numbers *numbers, struct json *json);
