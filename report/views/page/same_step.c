#include "report/views/page/same_step.h"

#include "report/views/page/exchange_parts.h"
#include "report/views/revisit.h"

enum { STEP_COLUMNS = 1024 };

/* Where the columns lie until the step has been found. */
#define NEVER (UINT64_MAX / 2)

struct rank_step {
    struct same_step *same;
    struct timeline_labels labels;
    struct run_columns columns;
    struct map counts; /* of the meetings so far, by communicator */
};

/* No rank can leave an all-reduce and its like before the last has entered. A broadcast's can. */
static bool is_meeting(const struct exchange_row *row)
{
    return row && row->communicator && row->flags & EXCHANGE_IS_COLLECTIVE &&
           exchange_row_waits(row) &&
           (strcasestr(row->operation, "all") || strcasestr(row->operation, "barrier"));
}

static void move_to(struct run_columns *columns, uint64_t from)
{
    columns->to = from + (columns->to - columns->from);
    columns->from = from;
}

static void on_meeting(struct rank_step *rank, const struct exchange_row *row, uint64_t end)
{
    struct same_step *same = rank->same;
    void **count = map_slot(&rank->counts, same->arena, &row->communicator, sizeof(uint64_t));
    struct meeting met = {row->communicator, row->members, (uintptr_t)*count + 1, end};

    *count = (void *)(uintptr_t)met.ordinal;
    if (rank->labels.profile == same->leader) {
        if (end <= same->step.start ? met.members >= same->meeting.members
                                    : met.members > same->meeting.members)
            same->meeting = met;
    } else if (rank->columns.from == NEVER && met.communicator == same->meeting.communicator &&
               met.ordinal == same->meeting.ordinal &&
               end + same->step.start >= same->meeting.end) {
        move_to(&rank->columns, end + same->step.start - same->meeting.end);
    }
}

static void advance(void *context, const struct replay *reading, uint64_t time)
{
    columns_advance(&((struct rank_step *)context)->columns, reading, time);
}

static void observe(void *context, struct replay *reading, const struct event *event)
{
    struct rank_step *rank = context;
    const struct record *record = event->record;
    const struct exchange_row *row = exchange_parts_row(rank->labels.profile, record);

    /* The calls before a digest cannot be counted. */
    if (is_meeting(row) && !reading->digested_ns)
        on_meeting(rank, row,
                   record->time + (event->type == RECORD_KERNEL ? record->kernel.duration
                                                                : record->call.duration));
    columns_observe(&rank->columns, reading, event);
}

/* Where the step begins by the calendar clock, or NEVER if a meeting has to tell. */
static uint64_t start_by_clock(struct same_step *same, const struct replay *replay)
{
    const struct trace_identity *own = &replay->header.identity,
                                *leader = &same->leader->replay->header.identity;
    uint64_t start = leader->started_unix_ns + same->step.start;
    bool is_same_host = strcmp(own->host, leader->host) == 0;

    if (!is_same_host && same->meeting.end && !replay->digested_ns)
        return NEVER;
    same->trusts_clocks |= !is_same_host;
    return start >= own->started_unix_ns ? start - own->started_unix_ns : NEVER;
}

/* NULL if the step is not in its trace. */
static struct rank_step *read_rank(struct same_step *same, struct profile *profile, uint64_t start)
{
    struct rank_step *rank = ARENA_NEW(same->arena, struct rank_step);

    *rank = (struct rank_step){same, {same->arena, profile}};
    columns_init(&rank->columns, &rank->labels,
                 (struct interval){0, same->step.end - same->step.start}, STEP_COLUMNS);
    move_to(&rank->columns, start);
    return revisit_play(profile, (struct revisit){advance, observe, rank}) &&
                   rank->columns.from < profile->replay->end_ns
               ? rank
               : NULL;
}

void same_step_add(struct same_step *same, struct profile *profile)
{
    uint64_t start = start_by_clock(same, profile->replay);
    struct rank_step *rank = read_rank(same, profile, start);

    /* The meeting came too late to tell that reading where the step begins. */
    if (rank && start == NEVER && same->meeting.end > same->step.start)
        rank = read_rank(same, profile, rank->columns.from);
    if (rank)
        VEC_PUSH(same->arena, same->ranks, rank);
}

void same_step_begin(struct same_step *same, struct arena *arena, struct profile *leader,
                     struct interval step)
{
    *same = (struct same_step){arena, leader, step};
    same_step_add(same, leader);
}

void same_step_write(struct page *page, struct json *json, const struct same_step *same)
{
    struct label_numbers numbers = {page};

    if (same->ranks.count < 2)
        return;
    json_open(json, "sameStep", '{');
    json_flag(json, "trustsClocks", same->trusts_clocks);
    json_open(json, "ranks", '[');
    VEC_EACH(rank, same->ranks) {
        struct replay *replay = (*rank)->labels.profile->replay;

        json_open(json, NULL, '{');
        json_text(json, "name", replay_process_name(replay));
        json_flag(json, "isIncomplete", replay_lacks(replay, LOSS_GPU));
        columns_write(&(*rank)->columns, larger(1, page->limits.merged_columns / 4), &numbers,
                      json);
        json_close(json, '}');
    }
    json_close(json, ']');
    labels_write(&numbers, json);
    json_close(json, '}');
}
