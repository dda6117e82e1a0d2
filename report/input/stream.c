#include "report/input/stream.h"

#include "common/trace/schema.h"
#include "common/util/heat.h"
#include "report/input/sorter.h"
#include "report/util/figures.h"
#include "report/util/progress.h"

#include <stdlib.h>

/* An event is very late if it belongs before one that came this many stretches earlier. */
enum { STRETCH = 512, LATE_STRETCHES = 256 };

#define FAILS_CHECK "a record fails its check"

struct stretch {
    uint64_t earliest; /* after the first pass, of this stretch and all later ones */
    uint64_t latest;   /* of this stretch and all earlier ones */
};

/* The very late events of one stretch. They are read again when their time comes. */
struct late_run {
    uint64_t earliest, position;
    uint64_t first, last; /* their places in the order of events */
};

struct plan {
    struct stretch *stretches;
    size_t count;
    struct late_run *late; /* after the first pass, by their earliest time */
    size_t late_count, late_read;
    uint64_t events;
};

static bool is_known_event(const struct record *record)
{
    return record_is_event(record->type) && record->type < RECORD_TYPES;
}

static bool is_very_late(const struct plan *plan, uint64_t order, uint64_t time)
{
    uint64_t stretch = order / STRETCH;

    return stretch >= LATE_STRETCHES && time < plan->stretches[stretch - LATE_STRETCHES].latest;
}

/* Makes room for one more. The capacity is the next power of two. */
static void *with_room(void *items, size_t count, size_t size)
{
    return count & (count - 1) ? items : checked_realloc(items, 2 * count, size);
}

static void plan_late(struct plan *plan, uint64_t order, uint64_t time, uint64_t position)
{
    if (!plan->late_count || plan->late[plan->late_count - 1].first / STRETCH != order / STRETCH) {
        plan->late = with_room(plan->late, plan->late_count, sizeof *plan->late);
        plan->late[plan->late_count++] = (struct late_run){time, position, order};
    }

    struct late_run *run = &plan->late[plan->late_count - 1];

    run->earliest = smaller(run->earliest, time);
    run->last = order;
}

static void plan_event(struct plan *plan, uint64_t time, uint64_t position)
{
    uint64_t order = plan->events++;

    if (order % STRETCH == 0) {
        uint64_t latest = plan->count ? plan->stretches[plan->count - 1].latest : 0;

        plan->stretches = with_room(plan->stretches, plan->count, sizeof *plan->stretches);
        plan->stretches[plan->count++] = (struct stretch){UINT64_MAX, latest};
    }

    struct stretch *stretch = &plan->stretches[plan->count - 1];

    stretch->latest = larger(stretch->latest, time);
    if (is_very_late(plan, order, time))
        plan_late(plan, order, time, position);
    else
        stretch->earliest = smaller(stretch->earliest, time);
}

static int by_earliest(const void *left, const void *right)
{
    const struct late_run *a = left, *b = right;

    return a->earliest != b->earliest ? descending(b->earliest, a->earliest)
                                      : descending(b->first, a->first);
}

static void show_progress(struct trace_reader *reader, uint64_t *shown, uint64_t weight)
{
    uint64_t position = trace_reader_tell(reader);

    progress_advance((position - *shown) * weight / 4);
    *shown = position;
}

struct passes {
    struct trace_reader *reader;
    struct plan plan;
    struct sorter sorter;
    struct stream_part part;
    struct stream_visitor visitor;
    const char *fault;
    uint64_t end; /* where reading stopped */
};

static void first_pass(struct passes *passes, struct catalog *catalog)
{
    struct trace_reader *reader = passes->reader;
    struct plan *plan = &passes->plan;
    uint64_t shown = trace_reader_tell(reader), position = shown;
    struct record record;
    enum read_status status;
    const char *fault = NULL;

    while (!fault && (status = trace_reader_skim(reader, &record)) == READ_RECORD) {
        if (!stream_part_holds(&passes->part, &record, position)) {
            position = trace_reader_tell(reader);
            continue;
        }
        if (!is_known_event(&record)) {
            fault = catalog_add(catalog, &record);
        } else {
            plan_event(plan, record.time, position);
            if (plan->events % STRETCH == 0)
                show_progress(reader, &shown, 1);
        }
        position = trace_reader_tell(reader);
    }
    for (size_t i = plan->count; i-- > 1;)
        plan->stretches[i - 1].earliest =
            smaller(plan->stretches[i - 1].earliest, plan->stretches[i].earliest);
    if (plan->late_count)
        qsort(plan->late, plan->late_count, sizeof *plan->late, by_earliest);
    passes->fault = !fault && status == READ_DAMAGED ? FAILS_CHECK : fault;
    passes->end = position;
}

static enum read_status next_event(struct passes *passes, struct record *record)
{
    for (;;) {
        uint64_t position = passes->part.seen ? trace_reader_tell(passes->reader) : 0;
        enum read_status status = trace_reader_next(passes->reader, record);

        if (status != READ_RECORD ||
            (is_known_event(record) && stream_part_holds(&passes->part, record, position)))
            return status;
    }
}

static COLD void read_late(struct passes *passes, const struct late_run *run)
{
    uint64_t resume = trace_reader_tell(passes->reader);

    trace_reader_seek(passes->reader, run->position);
    for (uint64_t order = run->first; order <= run->last && order < passes->plan.events; order++) {
        struct record *event = sorter_room(&passes->sorter);

        if (next_event(passes, event) != READ_RECORD || !schema_accepts(event))
            break;
        if (is_very_late(&passes->plan, order, event->time))
            sorter_add(&passes->sorter, order);
    }
    trace_reader_seek(passes->reader, resume);
}

static HOT void visit_until(struct passes *passes, uint64_t limit)
{
    for (struct plan *plan = &passes->plan;; read_late(passes, &plan->late[plan->late_read++])) {
        uint64_t until = plan->late_read < plan->late_count
                             ? smaller(limit, plan->late[plan->late_read].earliest)
                             : limit;

        for (const struct record *event; (event = sorter_take(&passes->sorter, until));)
            passes->visitor.visit(passes->visitor.context, event);
        if (until == limit)
            return;
    }
}

/* For a fault that the first pass skimmed over. */
static void stop_at(struct passes *passes, uint64_t order, const char *fault)
{
    passes->plan.events = order;
    passes->fault = fault;
    passes->end = trace_reader_tell(passes->reader);
}

static HOT void second_pass(struct passes *passes)
{
    const struct plan *plan = &passes->plan;
    uint64_t shown = passes->part.position, order = 0;

    trace_reader_seek(passes->reader, shown);
    while (order < plan->events) {
        struct record *event = sorter_room(&passes->sorter);
        enum read_status status = next_event(passes, event);

        if (status == READ_END)
            break;
        if (status == READ_DAMAGED || !schema_accepts(event)) {
            stop_at(passes, order,
                    status == READ_DAMAGED ? FAILS_CHECK : "a field is out of range");
            break;
        }
        if (!is_very_late(plan, order, event->time))
            sorter_add(&passes->sorter, order);
        if (++order % STRETCH || order == plan->events)
            continue;
        visit_until(passes, plan->stretches[order / STRETCH].earliest);
        show_progress(passes->reader, &shown, 3);
    }
    visit_until(passes, UINT64_MAX);
}

const char *stream_replay(struct trace_reader *reader, const struct stream_part *part,
                          struct catalog *catalog, const struct stream_visitor *visitor,
                          uint64_t *events)
{
    struct passes passes = {reader, .part = *part, .visitor = *visitor};

    trace_reader_seek(reader, part->position);
    first_pass(&passes, catalog);

    const char *refusal = visitor->begin(visitor->context);

    if (!refusal)
        second_pass(&passes);
    trace_reader_seek(reader, passes.end);
    *events += passes.plan.events;
    free(passes.plan.stretches);
    free(passes.plan.late);
    sorter_free(&passes.sorter);
    if (trace_reader_is_overtaken(reader))
        return "--keep overwrote records before they were read";
    return refusal ? refusal : passes.fault;
}
