#include "report/model/model.h"

enum { LONGEST_LABEL = 1000 };

static struct path *path_new(struct model *model, const struct record_scope *record,
                             struct path *parent)
{
    struct path *path = ARENA_NEW(&model->arena, struct path);
    const char *name = catalog_string_or(&model->catalog, record->name, "(unnamed)");

    path->parent = parent;
    path->label = parent ? arena_format(&model->arena, "%.*s > %.*s", LONGEST_LABEL, parent->label,
                                        LONGEST_LABEL, name)
                         : name;
    VEC_PUSH(&model->arena, model->host.paths, path);
    return path;
}

/* Outermost first, so that a parent always stands before its children in the list. */
struct path *paths_find(struct model *model, uint64_t id)
{
    struct definition *chain[TRACE_MAX_DEPTH + 1], *definition;
    size_t count = 0;

    while ((definition = catalog_find(&model->catalog, RECORD_SCOPE, id)) && !definition->derived) {
        chain[count++] = definition;
        id = definition->record.scope.parent;
    }

    struct path *path = definition ? definition->derived : NULL;

    while (count--)
        path = chain[count]->derived = path_new(model, &chain[count]->record.scope, path);
    return path;
}

static void end_range(struct model *model, const struct open_range *range, uint64_t time)
{
    range->path->host_ns +=
        since(larger(range->begin.time, model->cut.from), smaller(time, model->cut.to));
}

/* A started range is known by its token, and a pushed one by its thread. */
bool paths_is_end_of(const struct record_range *end, const struct record_range *begin)
{
    return end->scope == begin->scope && end->token == begin->token &&
           (end->token || end->thread == begin->thread);
}

void paths_on_range(struct model *model, const struct record_range *event)
{
    struct host *host = &model->host;
    struct path *path = paths_find(model, event->scope);

    if (path && !event->is_end && host->ranges.count < MAX_OPEN_RANGES && model->window.is_open &&
        event->time < model->cut.to) {
        VEC_PUSH(&model->arena, host->ranges, (struct open_range){path, *event});
        path->calls += event->time >= model->cut.from;
        if (event->time >= model->cut.from)
            path->peak_bytes = larger(path->peak_bytes, memory_live_bytes(model));
    }
    for (size_t i = host->ranges.count; path && event->is_end && i-- > 0;) {
        struct open_range *range = &host->ranges.at[i];

        if (paths_is_end_of(event, &range->begin)) {
            end_range(model, range, event->time);
            *range = host->ranges.at[--host->ranges.count];
            return;
        }
    }
}

static void add_totals(struct path_totals *sum, const struct path_totals *part)
{
    sum->launches += part->launches;
    sum->kernel_ns += part->kernel_ns;
    sum->wait_ns += part->wait_ns;
    transfer_add(&sum->copies, part->copies);
}

void paths_add(struct model *model, uint64_t id, const struct path_totals *part)
{
    struct path *path = paths_find(model, id);

    if (path)
        add_totals(&path->totals, part);
}

void paths_note_memory(struct model *model)
{
    VEC_EACH(range, model->host.ranges)
        range->path->peak_bytes = larger(range->path->peak_bytes, memory_live_bytes(model));
}

void paths_finish(struct model *model)
{
    VEC_EACH(range, model->host.ranges)
        end_range(model, range, model->end_ns);
    for (size_t i = model->host.paths.count; i-- > 0;) {
        const struct path *path = model->host.paths.at[i];

        if (path->parent)
            add_totals(&path->parent->totals, &path->totals);
    }
}
