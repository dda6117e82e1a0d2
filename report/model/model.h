/*
 * What one process did, summed up by replaying its trace in time order. Rules and views only read
 * it. A model belongs to one thread at a time.
 */
#pragma once

#include "common/trace/reader.h"
#include "common/util/clock.h"
#include "report/input/sources.h"
#include "report/model/gpu.h"
#include "report/model/host.h"
#include "report/model/lines.h"
#include "report/model/memory.h"
#include "report/model/unified.h"
#include "report/util/figures.h"

/* The part of a finished trace to report. */
struct cut {
    uint64_t from, to; /* `to` is 0 for the end */
    const char *range;
};

struct interval {
    uint64_t start, end;
};

struct window {
    bool is_limited; /* some of the run is left out */
    bool is_recording, is_open;
    uint64_t last_change, open_ns;
    uint64_t open_ranges;
    VEC(struct interval) ranges; /* when the cut's range was open */
};

enum process_state { STATE_FINISHED, STATE_RUNNING, STATE_ENDED_EARLY };

struct finding {
    const char *rule;
    const struct line *line; /* NULL if it is about no one line */
    const struct stack *stack;
    uint64_t count, bytes;
    bool has_saving;
    uint64_t saving_ns;
    int urgency; /* above 0 comes before every saving, below 0 after */
    enum { NOT_APPLICABLE, REMOVABLE, NOT_REMOVABLE, MAYBE_REMOVABLE } removable;
    const char *title, *evidence, *advice;
    uint64_t others; /* further cases at the same line, counted in the figures */
    const char *other_title;
};

struct model;

/* Sees each event after the model has. `block` is the allocation that it concerns, if any. */
typedef void model_observer(void *context, struct model *model, const struct record *event,
                            const struct block *block);

struct model {
    struct arena arena;
    const char *path;
    struct trace_reader *reader; /* NULL once the model is final */
    struct trace_header header;
    struct catalog catalog;
    struct resolver resolver;
    struct cut cut;
    model_observer *observer;
    void *observer_context;

    enum process_state state;
    bool is_cut_short;
    const char *damage;
    uint64_t damage_position;
    uint64_t events, now, end_ns;
    uint64_t stepped_aside_ns;
    const char *gpu_fault; /* the error that ended the context; every free after it fails */
    struct window window;
    VEC(struct record_note) recorded_notes;

    struct map lines_by_key;
    VEC(struct line *) lines;
    struct stack no_stack;
    struct memory memory;
    struct unified unified;
    struct gpu gpu;
    struct host host;
    struct contents *contents;

    VEC(const char *) notes;
    VEC(struct finding) findings;
    uint64_t suppressed;
};

/* Reads only the header. Complains and returns NULL if that fails. */
struct model *model_open(const struct source *source, const struct cut *cut);

/* Takes in whatever the trace has gained. */
void model_update(struct model *model);

/* Works out the totals, notes and findings, and closes the trace. */
void model_finish(struct model *model);
void model_free(struct model *model);

/* Whether a host call made at `time` falls inside the cut. */
bool model_counts(const struct model *model, uint64_t time);

static inline bool model_measured(const struct model *model, enum trace_measured what)
{
    return model->header.progress.measured & what;
}

static inline bool model_is_complete(const struct model *model)
{
    return model->state == STATE_FINISHED && !model->is_cut_short && !model->damage &&
           !model->header.progress.stopped;
}

uint64_t model_lost_records(const struct model *model);
uint64_t model_missing_launches(const struct model *model);

/* Whether figures that come from this class of record may be too low. */
bool model_lacks(const struct model *model, enum trace_loss what);

/* The recorded time, and what is left of it after start-up and cuprof's own work. */
uint64_t model_wall_ns(const struct model *model);
uint64_t model_active_ns(const struct model *model);

/* Fills in `notes`: what is missing from this report, and why. */
void notes_write(struct model *model);
__attribute__((format(printf, 2, 3))) void notes_add(struct model *model, const char *format, ...);

/* "exit 0", "killed by SIGKILL", "still running". */
const char *model_ending(struct model *model);
