#include "report/views/page/columns.h"

#include "report/views/page/exchange_parts.h"

#include <inttypes.h>

/* A sample in a gap speaks for the thread's idle time until the next, but not for much longer. */
enum { PERIODS_OF_A_SAMPLE = 4, PER_MILLE = 1000, SHOWN_THREADS = 4 };

static const struct timeline_label not_sampled = {SHADE_UNEXPLAINED, "not sampled"},
                                   exiting = {SHADE_STARTUP, "exiting"},
                                   left_out = {SHADE_OUTSIDE, "not recorded, or outside the cut"};

static struct column_sums *new_columns(const struct run_columns *columns)
{
    return arena_alloc(columns->labels->arena, columns->count * sizeof(struct column_sums));
}

/* NULL once there are too many. */
static struct column_lane *lane_of(struct run_columns *columns, struct column_lanes *lanes,
                                   uint64_t id)
{
    for (size_t i = 0; i < lanes->count; i++)
        if (lanes->at[i].id == id)
            return &lanes->at[i];
    if (lanes->count == MOST_COLUMN_LANES) {
        lanes->is_full = true;
        return NULL;
    }
    lanes->at[lanes->count] = (struct column_lane){id, new_columns(columns)};
    return &lanes->at[lanes->count++];
}

void columns_init(struct run_columns *columns, struct timeline_labels *labels,
                  struct interval whole, size_t most)
{
    uint64_t length = whole.end - whole.start, width = length / most + 1;

    *columns = (struct run_columns){
        labels, whole.start, whole.end, width, (length + width - 1) / width, .swept = whole.start};
    columns->outside = new_columns(columns);
    lane_of(columns, &columns->threads, labels->profile->replay->header.identity.pid);
}

/* Boyer and Moore's majority vote, with weights. */
static void vote(struct column_sums *sums, const struct timeline_label *label, uint64_t ns)
{
    if (label == sums->example) {
        sums->example_lead_ns += ns;
    } else if (ns > sums->example_lead_ns) {
        sums->example = label;
        sums->example_lead_ns = ns - sums->example_lead_ns;
    } else {
        sums->example_lead_ns -= ns;
    }
}

static void fill(const struct run_columns *columns, struct column_sums *lane, uint64_t start,
                 uint64_t end, const struct timeline_label *label)
{
    start = larger(start, columns->from);
    for (end = smaller(end, columns->to); start < end;) {
        uint64_t index = (start - columns->from) / columns->width_ns;
        uint64_t stop = smaller(end, columns->from + (index + 1) * columns->width_ns);

        lane[index].ns[label->shade] += stop - start;
        vote(&lane[index], label, stop - start);
        start = stop;
    }
}

/* Returns how far the thread's calls and samples reach. */
static uint64_t fill_thread(const struct run_columns *columns, struct column_lane *thread,
                            uint64_t start, uint64_t end)
{
    if (thread->wait_end > start) {
        fill(columns, thread->columns, start, smaller(end, thread->wait_end), thread->wait);
        start = smaller(end, thread->wait_end);
    }
    if (thread->call_end > start) {
        fill(columns, thread->columns, start, smaller(end, thread->call_end), thread->call);
        start = smaller(end, thread->call_end);
    }

    uint64_t ns = smaller(end - start, thread->sample_left_ns);

    fill(columns, thread->columns, start, start + ns, thread->sample);
    thread->sample_left_ns -= ns;
    return start + ns;
}

static bool is_in_span(struct run_columns *columns, uint64_t time)
{
    while (columns->span_count && columns->spans[columns->span_count - 1].end <= time)
        columns->span_count--;
    return columns->span_count;
}

/* Fills the time from `swept` on, as far as one thing lasts. Returns how far that is. */
static uint64_t sweep(struct run_columns *columns, const struct replay *replay, uint64_t until)
{
    struct column_lane *first = &columns->threads.at[0];
    uint64_t from = columns->swept;

    if (from < replay->digested_ns) {
        fill(columns, columns->outside, from, smaller(until, replay->digested_ns), &left_out);
        return smaller(until, replay->digested_ns);
    }
    if (from < replay->timelines.any.busy_until)
        return smaller(until, replay->timelines.any.busy_until);
    if (from < replay->timelines.uncounted_until) {
        until = smaller(until, replay->timelines.uncounted_until);
        fill(columns, columns->outside, from, until, &left_out);
    } else if (!replay->coverage.is_open || replay->stepped_aside_ns) {
        fill(columns, columns->outside, from, until, &left_out);
    } else if (is_in_span(columns, from)) {
        until = smaller(until, columns->spans[columns->span_count - 1].end);
        fill(columns, first->columns, from, until, columns->spans[columns->span_count - 1].label);
    } else if (columns->is_exiting) {
        fill(columns, first->columns, from, until, &exiting);
    } else {
        fill(columns, first->columns, fill_thread(columns, first, from, until), until,
             &not_sampled);
        for (size_t i = 1; i < columns->threads.count; i++)
            fill_thread(columns, &columns->threads.at[i], from, until);
    }
    return until;
}

void columns_advance(struct run_columns *columns, const struct replay *replay, uint64_t time)
{
    while (columns->swept < time)
        columns->swept = sweep(columns, replay, time);
}

static void on_work(struct run_columns *columns, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct column_lane *gpu = lane_of(columns, &columns->gpus, work->device);
    struct column_lane *thread =
        work->thread ? lane_of(columns, &columns->threads, work->thread) : NULL;

    if (thread)
        thread->weight += work->gap;
    if (!gpu)
        return;
    fill(columns, gpu->columns, larger(work->start, work->before.busy_until),
         work->start + work->duration, labels_find(columns->labels, event->record));
}

static void on_call(struct run_columns *columns, const struct record *record, uint64_t thread_id,
                    uint64_t duration)
{
    struct column_lane *thread = lane_of(columns, &columns->threads, thread_id);

    if (thread && record->time + duration > thread->call_end) {
        thread->call = labels_find(columns->labels, record);
        thread->call_end = record->time + duration;
        thread->wait_end = record->time + exchange_parts_wait_ns(columns->labels->profile, record);
        if (thread->wait_end > record->time)
            thread->wait = labels_find_wait(columns->labels, record);
    }
}

static void on_sample(struct run_columns *columns, const struct replay *replay,
                      const struct record *record)
{
    struct column_lane *thread = lane_of(columns, &columns->threads, record->host_sample.thread);

    if (thread && record->time >= larger(replay->timelines.any.busy_until, thread->call_end) &&
        !is_in_span(columns, record->time)) {
        thread->sample = labels_find(columns->labels, record);
        thread->sample_left_ns = PERIODS_OF_A_SAMPLE * record->host_sample.period;
    }
}

static void open_span(struct run_columns *columns, uint64_t time, uint64_t duration,
                      const struct timeline_label *label)
{
    if (is_in_span(columns, time) && columns->span_count == MAX_OPEN_SPANS)
        return;
    columns->spans[columns->span_count].end = time + duration;
    columns->spans[columns->span_count++].label = label;
}

/* As in the account, a kernel of NCCL's is one too: it shows only while no GPU has other work. */
static void on_span(struct run_columns *columns, const struct record *record, uint64_t duration)
{
    uint64_t wait_ns = exchange_parts_wait_ns(columns->labels->profile, record);

    open_span(columns, record->time, duration, labels_find(columns->labels, record));
    if (wait_ns)
        open_span(columns, record->time, wait_ns, labels_find_wait(columns->labels, record));
}

void columns_observe(struct run_columns *columns, const struct replay *replay,
                     const struct event *event)
{
    const struct record *record = event->record;

    if (event->type == RECORD_SPAN) {
        columns->is_exiting |= (record->span.flags & SPAN_AT_EXIT) != 0;
        on_span(columns, record, record->span.duration);
    } else if (event->type == RECORD_PROGRAM_LOAD) {
        on_span(columns, record, record->program_load.duration);
    } else if (!event->counts && !event->enters) {
        return;
    } else if (event->type == RECORD_KERNEL && event->work.is_exchange) {
        on_span(columns, record, event->work.duration);
    } else if (event->type == RECORD_KERNEL || event->type == RECORD_COPY) {
        on_work(columns, event);
    } else if (event->type == RECORD_CALL) {
        on_call(columns, record, record->call.thread, record->call.duration);
    } else if (event->type == RECORD_FREE) {
        on_call(columns, record, record->free.thread, record->free.duration);
    } else if (event->type == RECORD_HOST_SAMPLE) {
        on_sample(columns, replay, record);
    }
}

static uint64_t total_of(const struct column_sums *lane, size_t from, size_t to, enum shade shade)
{
    uint64_t ns = 0;

    for (size_t i = from; i < to; i++)
        ns += lane[i].ns[shade];
    return ns;
}

static bool is_empty(const struct run_columns *columns, const struct column_sums *lane)
{
    for (size_t i = 0; i < columns->count; i++)
        if (lane[i].example)
            return false;
    return true;
}

static void write_shares(const struct run_columns *columns, const struct column_sums *lane,
                         enum shade shade, size_t merged, struct json *json)
{
    json_open(json, shade_names[shade], '[');
    for (size_t i = 0; i < columns->count; i += merged) {
        uint64_t ns = total_of(lane, i, smaller(i + merged, columns->count), shade);
        uint64_t width = smaller(merged * columns->width_ns,
                                 columns->to - columns->from - i * columns->width_ns);

        json_number(json, NULL, ns ? larger(1, (scaled(2 * PER_MILLE, ns, width) + 1) / 2) : 0);
    }
    json_close(json, ']');
}

static void write_lane(const struct run_columns *columns, const struct column_sums *lane,
                       const char *name, size_t merged, struct label_numbers *numbers,
                       struct json *json)
{
    if (is_empty(columns, lane))
        return;
    json_open(json, NULL, '{');
    json_number(json, "name", page_word(numbers->page, name));
    json_open(json, "shares", '{');
    for (enum shade shade = 0; shade < SHADES; shade++)
        if (total_of(lane, 0, columns->count, shade))
            write_shares(columns, lane, shade, merged, json);
    json_close(json, '}');
    json_open(json, "examples", '[');
    for (size_t i = 0; i < columns->count; i += merged) {
        struct column_sums sums = {0};

        for (size_t part = i; part < smaller(i + merged, columns->count); part++) {
            sums.example = sums.example ? sums.example : lane[part].example;
            vote(&sums, lane[part].example, lane[part].example_lead_ns);
        }
        json_number(json, NULL, labels_number(numbers, sums.example));
    }
    json_close(json, ']');
    json_close(json, '}');
}

/* The first thread, and of the others those that ended the most idle time. */
static bool is_shown(const struct column_lanes *threads, size_t index)
{
    size_t ahead = 1;

    for (size_t i = 1; i < threads->count; i++)
        ahead += threads->at[i].weight > threads->at[index].weight ||
                 (threads->at[i].weight == threads->at[index].weight && i < index);
    return index == 0 || ahead < SHOWN_THREADS;
}

void columns_write(const struct run_columns *columns, size_t merged, struct label_numbers *numbers,
                   struct json *json)
{
    struct page *page = numbers->page;
    const struct column_lanes *threads = &columns->threads;
    const char *when =
        replay_saw_gpu(columns->labels->profile->replay) ? ", while no GPU works" : "";

    json_open(json, "run", '{');
    json_number(json, "from", columns->from);
    json_number(json, "to", columns->to);
    json_number(json, "width", columns->width_ns * merged);
    json_flag(json, "lacksLanes", columns->gpus.is_full || threads->count > SHOWN_THREADS);
    json_open(json, "lanes", '[');
    for (size_t i = 0; i < columns->gpus.count; i++)
        write_lane(columns, columns->gpus.at[i].columns,
                   PAGE_SAY("GPU %" PRIu64, columns->gpus.at[i].id), merged, numbers, json);
    for (size_t i = 0; i < threads->count; i++)
        if (is_shown(threads, i))
            write_lane(columns, threads->at[i].columns,
                       PAGE_SAY("%s%s", labels_thread(columns->labels, threads->at[i].id), when),
                       merged, numbers, json);
    write_lane(columns, columns->outside, "Left out", merged, numbers, json);
    json_close(json, ']');
    json_close(json, '}');
}
