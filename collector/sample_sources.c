#include "collector/sample_sources.h"

#include "collector/cupti/subscriber.h"
#include "collector/recording/sample_source.h"

static struct listed_source {
    const struct sample_source *source;
    bool needs_cupti, is_polled;
} rows[] = {
#define SAMPLE_SOURCE(name, needs_cupti, ...) {&name##_source, needs_cupti},
#include "common/trace/sample_sources.def"
};

static struct listed_source *const end = rows + sizeof rows / sizeof *rows;

void sample_sources_start(void)
{
    for (struct listed_source *row = rows; row < end; row++)
        if (row->source->start && (!row->needs_cupti || subscriber_is_attached()))
            row->is_polled = row->source->start();
}

void sample_sources_poll(void)
{
    for (struct listed_source *row = rows; row < end; row++)
        if (row->is_polled && row->source->poll)
            row->source->poll();
}

static void stop(struct listed_source *row)
{
    if (row->is_polled)
        row->source->stop();
    row->is_polled = false;
}

void sample_sources_stop(void)
{
    for (struct listed_source *row = rows; row < end; row++)
        stop(row);
}

void sample_sources_leave_cupti(void)
{
    for (struct listed_source *row = rows; row < end; row++)
        if (row->needs_cupti)
            stop(row);
}

void sample_sources_prepare(void)
{
    for (struct listed_source *row = rows; row < end; row++)
        if (row->source->prepare)
            row->source->prepare();
}

void sample_sources_start_threads(void)
{
    for (struct listed_source *row = rows; row < end; row++)
        if (row->source->start_thread)
            row->source->start_thread();
}

void sample_sources_stop_threads(uint64_t patience_ns)
{
    for (struct listed_source *row = rows; row < end; row++)
        if (row->source->stop_thread)
            row->source->stop_thread(patience_ns);
}

void sample_sources_after_fork(void)
{
    for (struct listed_source *row = rows; row < end; row++)
        if (row->source->after_fork)
            row->source->after_fork();
}
