#include "report/analyses/moments.h"

/* A prime, so that no loop keeps step with it. */
enum { FIRST_SPACING_NS = 10007, MOST_DOUBLINGS = 48 };

static uint64_t spacing_of(const struct moments *moments)
{
    return (uint64_t)FIRST_SPACING_NS << moments->doublings;
}

/* The number of the first moment at or after this time. */
static uint64_t moment_at(const struct moments *moments, uint64_t unix_ns)
{
    return unix_ns / spacing_of(moments) + (unix_ns % spacing_of(moments) != 0);
}

static bool is_busy(const struct moments *moments, uint64_t number)
{
    uint64_t place = number - moments->first;

    return place < MOMENTS && (moments->busy[place / 64] >> place % 64 & 1);
}

static void set_busy(struct moments *moments, uint64_t number)
{
    uint64_t place = number - moments->first;

    if (place < MOMENTS)
        moments->busy[place / 64] |= UINT64_C(1) << place % 64;
}

/* `sum` is spaced no closer than `part`. */
static void add_part(struct moments *sum, const struct moments *part)
{
    for (uint64_t number = sum->first; number - sum->first < MOMENTS; number++)
        if (is_busy(part, number << (sum->doublings - part->doublings)))
            set_busy(sum, number);
}

static void make_room(struct moments *moments, uint64_t doublings, uint64_t from, uint64_t to)
{
    struct moments wider = {.doublings = larger(doublings, moments->doublings)};

    from = moments->first ? smaller(from, moments->first * spacing_of(moments)) : from;
    while (since(from, to) / spacing_of(&wider) >= MOMENTS - 1 && wider.doublings < MOST_DOUBLINGS)
        wider.doublings++;
    wider.first = larger(1, from / spacing_of(&wider));
    add_part(&wider, moments);
    *moments = wider;
}

static uint64_t end_of(const struct moments *moments)
{
    size_t words = MOMENT_WORDS;

    while (words && !moments->busy[words - 1])
        words--;
    return (moments->first + words * 64) * spacing_of(moments);
}

void moments_merge(struct moments *sum, const struct moments *part)
{
    if (!part->first)
        return;
    make_room(sum, part->doublings, part->first * spacing_of(part),
              larger(end_of(sum), end_of(part)));
    add_part(sum, part);
}

double moments_busy_share(const struct moments *moments, uint64_t from_unix_ns, uint64_t to_unix_ns)
{
    uint64_t from = moment_at(moments, from_unix_ns), to = moment_at(moments, to_unix_ns), busy = 0;

    for (uint64_t number = larger(from, moments->first);
         number < to && number - moments->first < MOMENTS; number++)
        busy += is_busy(moments, number);
    return to > from ? ratio(busy, to - from) : -1;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct device_moments *devices = state;

    if (!event->counts || work->is_exchange)
        return;

    struct moments *moments = SIDE_ENTRY(&replay->arena, devices->by_device, work->device);
    uint64_t start = replay->header.identity.started_unix_ns + work->start,
             end = start + work->duration;

    if (!moments->first || end > (moments->first + MOMENTS - 1) * spacing_of(moments))
        make_room(moments, 0, start, end);
    for (uint64_t number = larger(moments->first, moment_at(moments, start));
         number - moments->first < MOMENTS && number * spacing_of(moments) < end; number++)
        set_busy(moments, number);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct device_moments *devices = state;

    (void)replay;
    CARRY_TABLE(carry, busy_moments.by_device, devices->by_device, moments) {
        CARRY(carry, moments, .first = &moments->first);
        CARRY_BELOW(carry, moments.doublings, moments->doublings, MOST_DOUBLINGS + 1);
        CARRY_ARRAY(carry, moments.busy, moments->busy, i)
            CARRY(carry, sum, .value = &moments->busy[i]);
    }
}

const struct analysis moments_analysis = {ON(RECORD_KERNEL) | ON(RECORD_COPY), observe,
                                          .name = "busy moments", .carry = carry_state,
                                          .measured = MEASURED_EXCHANGES};
