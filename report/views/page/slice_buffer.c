#include "report/views/page/slice_buffer.h"

struct slice_buffer *slice_buffer_new(struct arena *arena, size_t capacity)
{
    struct slice_buffer *buffer = ARENA_NEW(arena, struct slice_buffer);

    buffer->capacity = capacity;
    buffer->slices = arena_alloc(arena, capacity * sizeof *buffer->slices);
    return buffer;
}

static void push(struct slice_buffer *buffer, struct timeline_slice slice)
{
    bool is_open_range = slice.end == STILL_OPEN && slice.label;

    if (is_open_range && buffer->open_count == MOST_OPEN_SLICES)
        return;
    buffer->slices[buffer->count] = slice;
    buffer->latest[slice.lane->index] = &buffer->slices[buffer->count++];
    if (is_open_range)
        buffer->open[buffer->open_count++] = buffer->latest[slice.lane->index];
}

void slice_buffer_start(struct slice_buffer *buffer, const struct slice_buffer *earlier,
                        uint64_t time)
{
    size_t count = earlier->count;

    for (size_t i = 0; i < buffer->count; i++)
        buffer->latest[buffer->slices[i].lane->index] = NULL;
    buffer->count = buffer->open_count = 0;
    buffer->from = buffer->to = time;
    buffer->is_running = true;
    buffer->is_full = false;
    for (size_t i = 0; i < count && buffer->count < buffer->capacity; i++)
        if (earlier->slices[i].end > time)
            push(buffer, earlier->slices[i]);
}

void slice_buffer_stop(struct slice_buffer *buffer, uint64_t time)
{
    if (buffer->is_running)
        buffer->to = time;
    buffer->is_running = false;
}

/* Returns whether the sample has become part of the last. One that is a little late leaves no hole.
 */
static bool join(struct timeline_slice *last, struct timeline_slice sample)
{
    if (sample.start > last->end + (sample.end - sample.start))
        return false;
    last->end = last->label == sample.label ? sample.end : larger(last->start, sample.start);
    return last->label == sample.label;
}

void slice_buffer_add(struct slice_buffer *buffer, struct timeline_slice slice, uint64_t now)
{
    struct timeline_slice *last = buffer->latest[slice.lane->index];

    if (!buffer->is_running || (last && slice.lane->role == LANE_SAMPLES && join(last, slice)))
        return;
    if (last && slice.lane->role == LANE_MEMORY && last->value == slice.value)
        return;
    if (last && slice.lane->role == LANE_MEMORY)
        last->end = larger(last->start, slice.start);
    if (buffer->count < buffer->capacity) {
        push(buffer, slice);
    } else {
        slice_buffer_stop(buffer, now);
        buffer->is_full = true;
    }
}

void slice_buffer_end(struct slice_buffer *buffer, struct timeline_slice end)
{
    for (size_t i = buffer->open_count; i-- > 0;) {
        struct timeline_slice *slice = buffer->open[i];

        if (slice->lane != end.lane || slice->label != end.label || slice->value != end.value)
            continue;
        slice->end = larger(slice->start, end.end);
        memmove(&buffer->open[i], &buffer->open[i + 1],
                (--buffer->open_count - i) * sizeof(struct timeline_slice *));
        return;
    }
}

/* Each slice is its start, its length (null if it has no end) and its label; or a start and bytes.
 */
static void write_lane(const struct slice_buffer *buffer, size_t count,
                       const struct slice_lane *lane, struct label_numbers *numbers,
                       struct json *json)
{
    json_open(json, NULL, '{');
    json_number(json, "name", page_word(numbers->page, lane->name));
    json_open(json, lane->role == LANE_MEMORY ? "levels" : "slices", '[');
    for (const struct timeline_slice *slice = buffer->slices; slice < buffer->slices + count;
         slice++) {
        if (slice->lane != lane)
            continue;
        json_number(json, NULL, slice->start);
        if (slice->label)
            json_maybe(json, NULL, slice->end != STILL_OPEN, slice->end - slice->start);
        json_number(json, NULL, slice->label ? labels_number(numbers, slice->label) : slice->value);
    }
    json_close(json, ']');
    json_close(json, '}');
}

void slice_buffer_write(const struct slice_buffer *buffer, size_t most,
                        struct label_numbers *numbers, struct json *json)
{
    const struct slice_lane *lanes[MOST_SLICE_LANES] = {0};
    size_t count = smaller(buffer->count, most);
    uint64_t reached = buffer->from;

    for (size_t i = 0; i < count; i++) {
        lanes[buffer->slices[i].lane->index] = buffer->slices[i].lane;
        reached = larger(reached, buffer->slices[i].start);
    }
    json_number(json, "from", buffer->from);
    json_number(json, "to", count < buffer->count ? smaller(reached, buffer->to) : buffer->to);
    json_flag(json, "isCut", buffer->is_full || count < buffer->count);
    json_open(json, "lanes", '[');
    for (enum lane_role role = 0; role <= LANE_MEMORY; role++)
        for (size_t i = 0; i < MOST_SLICE_LANES; i++)
            if (lanes[i] && lanes[i]->role == role)
                write_lane(buffer, count, lanes[i], numbers, json);
    json_close(json, ']');
}
