/*
 * Plays one process's trace back in time order. It applies the cut and keeps what many analyses
 * need: lines, kernels, scopes, live allocations and a timeline for each GPU. It knows no analysis.
 * A replay belongs to one thread at a time.
 */
#pragma once

#include "common/trace/reader.h"
#include "common/util/clock.h"
#include "report/input/sources.h"
#include "report/input/stream.h"
#include "report/replay/allocations.h"
#include "report/replay/cut.h"
#include "report/replay/scopes.h"
#include "report/replay/timelines.h"
#include "report/replay/words.h"
#include "report/util/figures.h"

/* An allocation has ended with no free: its context ended, or the free's record is missing. */
enum { EVENT_UNFREED = RECORD_FIRST_EVENT - 1 };

/* A free that blocked has returned, and only now is its memory gone. Past any record's number. */
enum { EVENT_RELEASED = RECORD_EVENTS_END };

/* A set of event types. */
#define ON(type) ((event_set)1 << ((type)-EVENT_UNFREED))

/* A record, after the replay has taken it in. */
struct event {
    unsigned type; /* the record's, EVENT_UNFREED or EVENT_RELEASED */
    const struct record *record;
    bool counts;                         /* it is inside the cut and the recording window */
    const struct allocation *allocation; /* that it makes, ends, names or uses; or NULL */
    const struct site *former_site;      /* of an allocation that it names */
    struct gpu_work work;                /* of a kernel or copy that counts, or enters */
    bool enters; /* it is GPU work that does not count, but is still running when the cut begins */
};

struct listener {
    /* Time has reached the next event, which the replay has not taken in yet. */
    void (*advance)(void *context, uint64_t time);
    void (*observe)(void *context, const struct event *event);
    /* The trace begins with a digest, which is in the catalog now. Returns NULL, or a fault. */
    const char *(*resume)(void *context);
    void *context;
};

enum process_state { STATE_FINISHED, STATE_RUNNING, STATE_ENDED_EARLY };

struct replay {
    struct arena arena;
    const char *path;
    struct trace_reader *reader; /* NULL once the replay is over */
    struct trace_reader *live;   /* of a trace under --keep, while `reader` has a copy of it */
    struct trace_header header;
    struct catalog catalog;
    struct listener listener;

    enum process_state state;
    bool is_cut_short;
    const char *damage;
    uint64_t damage_position;
    uint64_t events, now, end_ns;
    uint64_t recorded_launches; /* graphs aside, and whatever the cut */
    bool has_merged_streams;
    uint64_t stepped_aside_ns; /* from when GPU work is missing */
    bool has_left_cupti;       /* so unified memory is missing, even if events took over */
    uint64_t sampled_work;     /* timed by events, or estimated */
    uint64_t untimed_work;     /* counted, with no estimate of its time */
    const char *gpu_fault;     /* the error that ended the context; every free after it fails */
    const struct kernel *parent_kernel; /* one that can launch work from the GPU, or NULL */
    VEC(struct record_note) recorded_notes;

    /* Under --keep. Single events are gone before `digested_ns`, and totals come from a digest. */
    uint64_t digested_ns;
    event_set types_seen;          /* ON(...) for each type of event so far */
    uint64_t late_events, late_ns; /* that began in time which had been digested without them */
    bool is_cut_moved;             /* its start, to `digested_ns` */
    bool is_overtaken;             /* open it again to go on */

    struct coverage coverage;
    struct lines lines;
    struct kernels kernels;
    struct scopes scopes;
    struct allocations allocations;
    struct timelines timelines;
};

/* Reads only the header. Complains and returns NULL if that fails. */
struct replay *replay_open(const struct source *source, const struct cut *cut);

/* Takes over the reader, and reads a trace under --keep in place. */
struct replay *replay_of(struct trace_reader *reader, const char *path, const struct cut *cut);
void replay_play(struct replay *replay, const struct stream_part *part);

/* Plays an allocation that was made before a cut, in time that has been digested. */
void replay_enter(struct replay *replay, const struct allocation *made);

/* Plays whatever the trace has gained to the listener. */
void replay_update(struct replay *replay);

/* Closes the trace and forgets the live allocations. All else stays readable. */
void replay_close(struct replay *replay);
void replay_free(struct replay *replay);

static inline const struct stack *replay_stack(struct replay *replay, uint64_t id)
{
    return lines_stack(&replay->lines, id);
}

static inline const struct record_exchange *replay_exchange(const struct replay *replay,
                                                            uint64_t id)
{
    return &catalog_get(&replay->catalog, RECORD_EXCHANGE, id)->exchange;
}

static inline bool replay_measured(const struct replay *replay, enum trace_measured what)
{
    return replay->header.progress.measured & what;
}

/* Whether some GPU times come from a sample timed with events. */
static inline bool replay_has_estimates(const struct replay *replay)
{
    return replay->sampled_work;
}

static inline bool replay_is_complete(const struct replay *replay)
{
    return replay->state == STATE_FINISHED && !replay->is_cut_short && !replay->damage &&
           !replay->header.progress.stopped;
}

/* Whether GPU work was traced, and CUPTI did not stay silent while kernels were launched. */
bool replay_saw_gpu(const struct replay *replay);
uint64_t replay_lost_records(const struct replay *replay);
uint64_t replay_missing_launches(const struct replay *replay);

/* Whether figures that come from this class of record may be too low. */
bool replay_lacks(const struct replay *replay, enum trace_loss what);

/* Whether GPU work is missing only because the process was killed, or is still running. */
bool replay_lacks_only_latest_work(const struct replay *replay);

/* If so, the time at the end in which that work can make the GPU look idle. Otherwise 0. */
uint64_t replay_unrecorded_end_ns(const struct replay *replay);

/* Whether so much came too late for a digest that busy and idle time are in doubt. */
bool replay_has_late_time(const struct replay *replay);

/* The time that the report covers. */
uint64_t replay_wall_ns(const struct replay *replay);

/* "exit 0", "killed by SIGKILL", "still running". */
const char *replay_ending(struct replay *replay);

/* "rank 3" or "pid 4121". */
const char *replay_process_name(struct replay *replay);
