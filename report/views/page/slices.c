#include "report/views/page/slices.h"

#include "report/views/page/exchange_parts.h"
#include "report/views/revisit.h"

#include <inttypes.h>

#define SAY(...) arena_format(slices->labels->arena, __VA_ARGS__)

enum { RANGE_DEPTHS = 3, SLICES_OF_A_STRETCH = 3000, FEWEST_SAMPLES_OF_A_STEP = 20 };

const char *const level_names[LEVELS] = {"Live device and managed memory", "Live tensors"};

void slices_init(struct run_slices *slices, struct timeline_labels *labels, struct interval cut,
                 size_t most)
{
    size_t of_step = labels->profile->model.steps.count ? most : smaller(most, SLICES_OF_A_STRETCH);

    *slices = (struct run_slices){labels, cut, .gaps.labels = labels, .best_miss_ns = UINT64_MAX,
                                  .idle_since = cut.start};
    slices->whole = slice_buffer_new(labels->arena, most);
    slices->current = slice_buffer_new(labels->arena, of_step);
    slices->best = slice_buffer_new(labels->arena, of_step);
    slice_buffer_start(slices->whole, slices->whole, cut.start);
    slice_buffer_start(slices->current, slices->current, cut.start);
}

static const char *lane_name(struct run_slices *slices, enum lane_role role, uint64_t owner,
                             uint64_t part)
{
    switch (role) {
    case LANE_RANGES:
        return !owner ? "NVTX ranges that cross threads"
                      : SAY("%s, NVTX ranges%s", labels_thread(slices->labels, owner),
                            part ? SAY(" at depth %" PRIu64, part + 1) : "");
    case LANE_MARKS:
        return SAY("%s, NVTX marks", labels_thread(slices->labels, owner));
    case LANE_STREAM:
        return SAY("GPU %" PRIu64 ", stream %" PRIu64, owner, part);
    case LANE_GAPS:
        return "GPU idle, and what the host usually does then";
    case LANE_SPANS:
        return "Start-up and loading";
    case LANE_CALLS:
        return SAY("%s, %s calls", labels_thread(slices->labels, owner), part ? "MPI" : "CUDA");
    case LANE_SAMPLES:
        return SAY("%s, samples", labels_thread(slices->labels, owner));
    default:
        return level_names[owner];
    }
}

/* NULL once there are too many. */
static const struct slice_lane *lane_of(struct run_slices *slices, enum lane_role role,
                                        uint64_t owner, uint64_t part)
{
    const uint64_t key[] = {role, owner, part};
    struct slice_lane *lane = map_find(&slices->lanes, key, sizeof key);

    if (!lane && slices->lane_list.count < MOST_SLICE_LANES) {
        lane = ARENA_NEW(slices->labels->arena, struct slice_lane);
        *lane = (struct slice_lane){role, owner, part, slices->lane_list.count};
        VEC_PUSH(slices->labels->arena, slices->lane_list, lane);
        *map_slot(&slices->lanes, slices->labels->arena, key, sizeof key) = lane;
    }
    slices->lacks_lanes |= !lane;
    return lane;
}

/* Until its stretch begins, a buffer only needs what may last into it. */
static void make_room(struct slice_buffer *buffer, uint64_t now)
{
    if (buffer->is_running && buffer->count == buffer->capacity)
        slice_buffer_start(buffer, buffer, now);
}

static void add(struct run_slices *slices, struct timeline_slice slice, uint64_t now)
{
    if (!slice.lane)
        return;
    if (!slices->is_in_cut)
        make_room(slices->whole, now);
    if (!slices->is_in_stretch)
        make_room(slices->current, now);
    slice_buffer_add(slices->whole, slice, now);
    slice_buffer_add(slices->current, slice, now);
}

static bool is_recording(const struct run_slices *slices)
{
    return slices->whole->is_running || slices->current->is_running;
}

static void add_event(struct run_slices *slices, const struct record *record, enum lane_role role,
                      uint64_t owner, uint64_t part, struct interval time)
{
    if (!is_recording(slices))
        return;

    const struct slice_lane *lane = lane_of(slices, role, owner, part);
    uint64_t met = time.start + exchange_parts_wait_ns(slices->labels->profile, record);

    if (met > time.start)
        add(slices,
            (struct timeline_slice){time.start, met, lane,
                                    labels_find_wait(slices->labels, record)},
            record->time);
    add(slices, (struct timeline_slice){met, time.end, lane, labels_find(slices->labels, record)},
        record->time);
}

static void on_range(struct run_slices *slices, const struct record *record)
{
    const struct record_range *range = &record->range;
    const struct scope *scope = scopes_find(&slices->labels->profile->replay->scopes, range->scope);
    uint64_t depth = 0;

    for (; scope && scope->parent && !range->token; scope = scope->parent)
        depth++;
    if (depth >= RANGE_DEPTHS)
        return;

    struct timeline_slice slice = {
        range->time, range->is_end ? range->time : STILL_OPEN,
        lane_of(slices, LANE_RANGES, range->token ? 0 : range->thread, depth),
        labels_find(slices->labels, record), range->token};

    if (range->is_end) {
        slice_buffer_end(slices->whole, slice);
        slice_buffer_end(slices->current, slice);
        slice_buffer_end(slices->best, slice);
    } else {
        add(slices, slice, range->time);
    }
}

/* Keeps the step that has just ended if it is the nearest to the median so far. */
static void begin_step(struct run_slices *slices, uint64_t time)
{
    struct slice_buffer *ended = slices->current;
    uint64_t median = slices->labels->profile->model.steps.median_ns, ns = since(ended->from, time);
    uint64_t miss = since(median, ns) + since(ns, median);

    if (slices->best_miss_ns <= median / 200)
        return;
    slice_buffer_stop(ended, time);
    if (slices->is_in_stretch && ns && miss < slices->best_miss_ns) {
        slices->best_miss_ns = miss;
        slices->best_ns = ns;
        slices->current = slices->best;
        slices->best = ended;
    }
    slices->is_in_stretch = true;
    if (slices->best_miss_ns > median / 200)
        slice_buffer_start(slices->current, ended, time);
}

static void close_gap(struct run_slices *slices, const struct event *event)
{
    uint64_t start = event->work.start;
    const struct timeline_label *gap =
        gaps_close(&slices->gaps, event, since(slices->idle_since, start));

    if (gap && is_recording(slices))
        add(slices,
            (struct timeline_slice){slices->idle_since, start, lane_of(slices, LANE_GAPS, 0, 0),
                                    gap},
            start);
    slices->idle_since = larger(slices->idle_since, start + event->work.duration);
}

static void stop(struct run_slices *slices)
{
    static const struct timeline_label last_gap = {SHADE_UNEXPLAINED, "idle until the end"};
    uint64_t end = slices->cut.end;

    if (slices->gaps.last_work && slices->idle_since < end && is_recording(slices))
        add(slices,
            (struct timeline_slice){slices->idle_since, end, lane_of(slices, LANE_GAPS, 0, 0),
                                    &last_gap},
            end);
    slice_buffer_stop(slices->whole, end);
    slice_buffer_stop(slices->current, end);
}

void slices_advance(struct run_slices *slices, const struct replay *replay, uint64_t time)
{
    if (!slices->is_in_cut && time >= slices->cut.start) {
        slice_buffer_start(slices->whole, slices->whole, slices->cut.start);
        slices->is_in_cut = true;
    }
    slices->idle_since = larger(
        slices->idle_since, larger(replay->digested_ns, timelines_busy_until(&replay->timelines)));
    if (!replay->coverage.is_open || replay->stepped_aside_ns)
        slices->idle_since = larger(slices->idle_since, time);
    if (time > slices->cut.end)
        stop(slices);
}

/* A sample that stands for much of a step would be drawn over things that the thread did next. */
static void on_sample(struct run_slices *slices, const struct record *record)
{
    const struct record_host_sample *sample = &record->host_sample;
    uint64_t step_ns = slices->labels->profile->model.steps.median_ns;

    gaps_add_sample(&slices->gaps, record, sample->time >= slices->idle_since);
    if (!is_recording(slices))
        return;

    struct timeline_slice slice = {sample->time, sample->time + sample->period,
                                   lane_of(slices, LANE_SAMPLES, sample->thread, 0),
                                   labels_find(slices->labels, record)};

    if (step_ns && sample->period <= step_ns / FEWEST_SAMPLES_OF_A_STEP)
        add(slices, slice, sample->time);
    else if (slice.lane)
        slice_buffer_add(slices->whole, slice, sample->time);
}

static void on_counted(struct run_slices *slices, const struct event *event)
{
    const struct record *record = event->record;
    uint64_t time = record->time;

    if (event->type == RECORD_KERNEL || event->type == RECORD_COPY) {
        add_event(slices, record, LANE_STREAM, event->work.device, event->work.stream,
                  (struct interval){time, time + event->work.duration});
    } else if (event->type == RECORD_CALL) {
        add_event(slices, record, LANE_CALLS, record->call.thread, record->call.api == API_MPI,
                  (struct interval){time, time + record->call.duration});
    } else if (event->type == RECORD_ALLOC) {
        add_event(slices, record, LANE_CALLS, record->alloc.thread, 0,
                  (struct interval){since(record->alloc.duration, time), time});
    } else if (event->type == RECORD_FREE) {
        add_event(slices, record, LANE_CALLS, record->free.thread, 0,
                  (struct interval){time, time + record->free.duration});
    } else if (event->type == RECORD_SPAN) {
        add_event(slices, record, LANE_SPANS, 0, 0,
                  (struct interval){time, time + record->span.duration});
    } else if (event->type == RECORD_MARK) {
        add_event(slices, record, LANE_MARKS, record->mark.thread, 0,
                  (struct interval){time, time});
    } else if (event->type == RECORD_PROGRAM_LOAD) {
        add_event(slices, record, LANE_SPANS, 0, 0,
                  (struct interval){time, time + record->program_load.duration});
    } else if (event->type == RECORD_HOST_SAMPLE) {
        on_sample(slices, record);
    }
}

/* Halfway through the launches, or under --keep through the time that has events. */
static bool begins_stretch(struct run_slices *slices, const struct event *event)
{
    const struct model *model = &slices->labels->profile->model;

    if (model->steps.count || slices->is_in_stretch || !event->counts ||
        event->type != RECORD_KERNEL)
        return false;
    return model->replay->digested_ns
               ? event->record->time >= slices->cut.start / 2 + slices->cut.end / 2
               : slices->launches++ == model->kernels.launches / 2;
}

void slices_observe(struct run_slices *slices, const struct event *event,
                    const uint64_t live[LEVELS])
{
    struct profile *profile = slices->labels->profile;
    uint64_t time = event->record->time;

    if (event->counts && (event->type == RECORD_KERNEL || event->type == RECORD_COPY))
        close_gap(slices, event);
    if (steps_begin_with(&profile->model.steps, profile->replay, event, &slices->last_launch)) {
        begin_step(slices, time);
        memset(slices->live, 0xff, sizeof slices->live);
    }
    if (begins_stretch(slices, event)) {
        slice_buffer_start(slices->current, slices->current, time);
        slices->is_in_stretch = true;
    }
    if (event->type == RECORD_RANGE)
        on_range(slices, event->record);
    else if (event->counts || event->enters)
        on_counted(slices, event);
    for (enum level level = 0; level < LEVELS; level++) {
        if (live[level] != slices->live[level] && is_recording(slices))
            add(slices,
                (struct timeline_slice){time, STILL_OPEN, lane_of(slices, LANE_MEMORY, level, 0),
                                        NULL, live[level]},
                time);
        slices->live[level] = live[level];
    }
}

void slices_finish(struct run_slices *slices)
{
    stop(slices);
    gaps_finish(&slices->gaps);
    VEC_EACH(lane, slices->lane_list)
        (*lane)->name = lane_name(slices, (*lane)->role, (*lane)->owner, (*lane)->part);
}

void slices_write(const struct run_slices *slices, struct label_numbers *numbers, struct json *json)
{
    const struct steps *steps = &slices->labels->profile->model.steps;
    size_t most = numbers->page->limits.slices;
    bool has_all = !slices->whole->is_full && slices->whole->count <= most;

    json_flag(json, "lacksLanes", slices->lacks_lanes);
    if (has_all && slices->whole->count) {
        json_open(json, "events", '{');
        slice_buffer_write(slices->whole, most, numbers, json);
        json_close(json, '}');
    }
    if (slices->best_ns) {
        json_open(json, "step", '{');
        json_number(json, "length", slices->best_ns);
        json_number(json, "median", steps->median_ns);
        json_number(json, "count", steps->count);
        json_number(json, "marker", page_word(numbers->page, steps->marked_by));
        slice_buffer_write(slices->best, most, numbers, json);
        json_close(json, '}');
    } else if (!has_all && slices->is_in_stretch) {
        json_open(json, "stretch", '{');
        slice_buffer_write(slices->current, most, numbers, json);
        json_close(json, '}');
    }
}
