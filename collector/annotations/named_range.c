#include "collector/annotations/named_range.h"

#include "collector/recording/bounded.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 512 };

static void record_edge(const struct named_range *range, uint64_t time, bool is_end)
{
    if (range->scope)
        recorder_write(&(struct record){RECORD_RANGE, .range = {.time = time,
                                                                .scope = range->scope,
                                                                .thread = thread_id(),
                                                                .is_end = is_end,
                                                                .token = range->token}});
}

uint32_t named_range_scope(const struct named_range *range, uint32_t parent)
{
    if (!range->name)
        return parent;
    return bounded_scope(&(struct record){
        RECORD_SCOPE,
        .scope = {.parent = parent, .name = range->name, .has_domain = range->has_domain}});
}

static void record_start(struct named_range *range, const char *name, uint32_t parent)
{
    range->name = bounded_name(name);
    range->scope = range->name ? named_range_scope(range, parent) : 0;
    record_edge(range, range->start, false);
}

struct named_range named_range_open(const char *domain, const char *name, uint32_t parent,
                                    uint64_t token)
{
    const char *wanted = process.settings.range;
    struct named_range range = {
        .token = token, .has_domain = domain, .opens_window = wanted && strcmp(name, wanted) == 0};
    char full[MAX_NAME];

    if (domain) {
        snprintf(full, sizeof full, "%s:%s", domain, name);
        name = full;
        range.opens_window |= wanted && strcmp(name, wanted) == 0;
    }
    if (range.opens_window)
        window_enter_range();
    range.start = recorder_now();
    if (process.settings.level < 2)
        return range;
    if (recorder_is_open())
        record_start(&range, name, parent);
    else
        range.early_name = strdup(name);
    return range;
}

void named_range_catch_up(struct named_range *range, uint32_t parent)
{
    char *name = range->early_name;

    if (!name || !recorder_is_open())
        return;
    range->early_name = NULL;
    record_start(range, name, parent);
    free(name);
}

void named_range_close(struct named_range *range)
{
    record_edge(range, recorder_now(), true);
    if (range->opens_window)
        window_leave_range();
    free(range->early_name);
}
