#include "report/views/page/reel.h"

struct reel *reel_new(struct arena *arena, size_t capacity)
{
    struct reel *reel = ARENA_NEW(arena, struct reel);

    reel->capacity = capacity;
    reel->slices = arena_alloc(arena, capacity * sizeof *reel->slices);
    return reel;
}

static void push(struct reel *reel, struct reel_slice slice)
{
    bool is_open_range = slice.end == STILL_OPEN && slice.label;

    if (is_open_range && reel->open_count == MOST_OPEN_SLICES)
        return;
    reel->slices[reel->count] = slice;
    reel->latest[slice.lane->index] = &reel->slices[reel->count++];
    if (is_open_range)
        reel->open[reel->open_count++] = reel->latest[slice.lane->index];
}

void reel_start(struct reel *reel, const struct reel *earlier, uint64_t time)
{
    size_t count = earlier->count;

    for (size_t i = 0; i < reel->count; i++)
        reel->latest[reel->slices[i].lane->index] = NULL;
    reel->count = reel->open_count = 0;
    reel->from = reel->to = time;
    reel->is_running = true;
    reel->is_full = false;
    for (size_t i = 0; i < count && reel->count < reel->capacity; i++)
        if (earlier->slices[i].end > time)
            push(reel, earlier->slices[i]);
}

void reel_stop(struct reel *reel, uint64_t time)
{
    if (reel->is_running)
        reel->to = time;
    reel->is_running = false;
}

/* Returns whether the sample has become part of the last. One that is a little late leaves no hole.
 */
static bool join(struct reel_slice *last, struct reel_slice sample)
{
    if (sample.start > last->end + (sample.end - sample.start))
        return false;
    last->end = last->label == sample.label ? sample.end : larger(last->start, sample.start);
    return last->label == sample.label;
}

void reel_add(struct reel *reel, struct reel_slice slice, uint64_t now)
{
    struct reel_slice *last = reel->latest[slice.lane->index];

    if (!reel->is_running || (last && slice.lane->role == LANE_SAMPLES && join(last, slice)))
        return;
    if (last && slice.lane->role == LANE_MEMORY && last->value == slice.value)
        return;
    if (last && slice.lane->role == LANE_MEMORY)
        last->end = larger(last->start, slice.start);
    if (reel->count < reel->capacity) {
        push(reel, slice);
    } else {
        reel_stop(reel, now);
        reel->is_full = true;
    }
}

void reel_end(struct reel *reel, struct reel_slice end)
{
    for (size_t i = reel->open_count; i-- > 0;) {
        struct reel_slice *slice = reel->open[i];

        if (slice->lane != end.lane || slice->label != end.label || slice->value != end.value)
            continue;
        slice->end = larger(slice->start, end.end);
        memmove(&reel->open[i], &reel->open[i + 1],
                (--reel->open_count - i) * sizeof(struct reel_slice *));
        return;
    }
}

/* Each slice is its start, its length (null if it has no end) and its label; or a start and bytes.
 */
static void write_lane(const struct reel *reel, size_t count, const struct reel_lane *lane,
                       struct label_numbers *numbers, struct json *json)
{
    json_open(json, NULL, '{');
    json_number(json, "name", page_word(numbers->page, lane->name));
    json_open(json, lane->role == LANE_MEMORY ? "levels" : "slices", '[');
    for (const struct reel_slice *slice = reel->slices; slice < reel->slices + count; slice++) {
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

void reel_write(const struct reel *reel, size_t most, struct label_numbers *numbers,
                struct json *json)
{
    const struct reel_lane *lanes[MOST_REEL_LANES] = {0};
    size_t count = smaller(reel->count, most);
    uint64_t reached = reel->from;

    for (size_t i = 0; i < count; i++) {
        lanes[reel->slices[i].lane->index] = reel->slices[i].lane;
        reached = larger(reached, reel->slices[i].start);
    }
    json_number(json, "from", reel->from);
    json_number(json, "to", count < reel->count ? smaller(reached, reel->to) : reel->to);
    json_flag(json, "isCut", reel->is_full || count < reel->count);
    json_open(json, "lanes", '[');
    for (enum lane_role role = 0; role <= LANE_MEMORY; role++)
        for (size_t i = 0; i < MOST_REEL_LANES; i++)
            if (lanes[i] && lanes[i]->role == role)
                write_lane(reel, count, lanes[i], numbers, json);
    json_close(json, ']');
}
