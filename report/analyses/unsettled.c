#include "report/analyses/unsettled.h"

enum { MIDDLE = PERIOD_SLICES / 2 };

uint64_t unsettled_unread_ns(const struct unsettled *time)
{
    uint64_t sum = 0;

    for (size_t slice = 0; slice < PERIOD_SLICES; slice++)
        sum += time->unread_ns[slice];
    return sum;
}

/* Within a slice, work is taken to be spread evenly. */
static void find_tails(const struct unsettled *time, uint64_t ns, uint64_t tails[PERIOD_SLICES])
{
    memset(tails, 0, sizeof time->tail_ns);
    for (uint64_t slice = 0; slice < PERIOD_SLICES; slice++) {
        uint64_t start = slice * PERIOD_SLICE_NS, work_ns = time->unread_ns[slice],
                 end = slice + 1 < PERIOD_SLICES ? smaller(start + PERIOD_SLICE_NS, ns) : ns;

        for (uint64_t delay = 1; work_ns && delay < PERIOD_SLICES; delay++) {
            uint64_t from = since(delay * PERIOD_SLICE_NS, ns);

            if (from < end)
                tails[delay] += from <= start ? work_ns : scaled(work_ns, end - from, end - start);
        }
    }
}

static uint64_t doubt(const uint64_t heads[PERIOD_SLICES], const uint64_t tails[PERIOD_SLICES])
{
    uint64_t most = 0;

    for (size_t delay = 0; delay < PERIOD_SLICES; delay++)
        most = larger(most, distance(heads[delay] + tails[MIDDLE], tails[delay] + heads[MIDDLE]));
    return most;
}

uint64_t unsettled_begin(struct unsettled *time, uint64_t ns)
{
    (void)ns;
    memcpy(time->head_ns, time->tail_ns, sizeof time->head_ns);
    return time->ns = 0;
}

uint64_t unsettled_doubt_alone(struct unsettled *time, uint64_t ns)
{
    uint64_t tails[PERIOD_SLICES];

    find_tails(time, ns, tails);
    return doubt(time->tail_ns, tails);
}

uint64_t unsettled_extend(struct unsettled *time, uint64_t ns)
{
    time->ns += time->tail_ns[MIDDLE] + unsettled_unread_ns(time);
    find_tails(time, ns, time->tail_ns);
    time->ns -= time->tail_ns[MIDDLE];
    memset(time->unread_ns, 0, sizeof time->unread_ns);
    return doubt(time->head_ns, time->tail_ns);
}

void unsettled_carry(struct carry *carry, struct unsettled *time)
{
    CARRY(carry, unsettled, .ns = &time->ns);
    CARRY_ARRAY(carry, unsettled.slices, time->unread_ns, i)
        CARRY(carry, period_slice, .unread_ns = &time->unread_ns[i], .tail_ns = &time->tail_ns[i],
              .head_ns = &time->head_ns[i]);
}
