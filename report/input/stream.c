#include "report/input/stream.h"

#include "common/trace/schema.h"
#include "report/input/sorter.h"
#include "report/util/figures.h"
#include "report/util/progress.h"

#include <stdlib.h>

/* An event is very late if it belongs before one that came this many stretches earlier. */
enum { STRETCH = 512, LATE_STRETCHES = 256 };

struct stretch {
    uint64_t earliest; /* after the first pass, of this stretch and all later ones */
    uint64_t latest;   /* of this stretch and all earlier ones */
};

struct plan {
    struct stretch *stretches;
    size_t count;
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

static void plan_event(struct plan *plan, struct sorter *sorter, const struct record *event)
{
    uint64_t order = plan->events++;

    if (order % STRETCH == 0) {
        uint64_t latest = plan->count ? plan->stretches[plan->count - 1].latest : 0;

        if (!(plan->count & (plan->count - 1)))
            plan->stretches =
                checked_realloc(plan->stretches, 2 * plan->count, sizeof *plan->stretches);
        plan->stretches[plan->count++] = (struct stretch){UINT64_MAX, latest};
    }

    struct stretch *stretch = &plan->stretches[plan->count - 1];

    stretch->latest = larger(stretch->latest, event->time);
    if (is_very_late(plan, order, event->time))
        sorter_add(sorter, event, order);
    else
        stretch->earliest = smaller(stretch->earliest, event->time);
}

static void show_progress(struct trace_reader *reader, uint64_t *shown, uint64_t weight)
{
    uint64_t position = trace_reader_tell(reader);

    progress_advance((position - *shown) * weight / 4);
    *shown = position;
}

static const char *first_pass(struct trace_reader *reader, struct catalog *catalog,
                              struct plan *plan, struct sorter *sorter)
{
    uint64_t shown = trace_reader_tell(reader);
    struct record record;
    enum read_status status;
    const char *fault = NULL;

    while (!fault && (status = trace_reader_next(reader, &record)) == READ_RECORD) {
        if (!is_known_event(&record)) {
            fault = catalog_add(catalog, &record);
        } else if (!schema_accepts(&record)) {
            fault = "a field is out of range";
        } else {
            plan_event(plan, sorter, &record);
            if (plan->events % STRETCH == 0)
                show_progress(reader, &shown, 1);
        }
    }
    for (size_t i = plan->count; i-- > 1;)
        plan->stretches[i - 1].earliest =
            smaller(plan->stretches[i - 1].earliest, plan->stretches[i].earliest);
    return !fault && status == READ_DAMAGED ? "a record fails its check" : fault;
}

static void visit_until(struct sorter *sorter, uint64_t limit, stream_visitor *visit, void *context)
{
    for (const struct record *event; (event = sorter_take(sorter, limit));)
        visit(context, event);
}

const char *stream_replay(struct trace_reader *reader, struct catalog *catalog,
                          stream_visitor *visit, void *context, uint64_t *events)
{
    uint64_t shown = trace_reader_tell(reader), order = 0;
    struct plan plan = {0};
    struct sorter sorter = {0};
    struct record record;
    const char *fault = first_pass(reader, catalog, &plan, &sorter);
    uint64_t end = trace_reader_tell(reader);

    trace_reader_seek(reader, shown);
    while (order < plan.events && trace_reader_next(reader, &record) == READ_RECORD) {
        if (!is_known_event(&record))
            continue;
        /* Checked again, since nothing stops the file from changing between the passes. */
        if (!is_very_late(&plan, order, record.time) && schema_accepts(&record))
            sorter_add(&sorter, &record, order);
        if (++order % STRETCH || order == plan.events)
            continue;
        visit_until(&sorter, plan.stretches[order / STRETCH].earliest, visit, context);
        show_progress(reader, &shown, 3);
    }
    visit_until(&sorter, UINT64_MAX, visit, context);
    trace_reader_seek(reader, end);
    *events += plan.events;
    free(plan.stretches);
    sorter_free(&sorter);
    return fault;
}
