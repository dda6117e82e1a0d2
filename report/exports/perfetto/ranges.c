#include "report/exports/perfetto/parts.h"

/* A pushed range nests in its thread's track, unless a later one, of another domain, outlives it.
 */
static bool nests(const struct perfetto_ranges *ranges, size_t index)
{
    for (size_t i = index + 1; i < ranges->open.count; i++)
        if (!ranges->open.at[i].token && ranges->open.at[i].thread == ranges->open.at[index].thread)
            return false;
    return true;
}

static uint64_t track_of(const struct perfetto_ranges *ranges, struct tracks *tracks, size_t index,
                         const char *name, struct interval time)
{
    const struct record_range *range = &ranges->open.at[index];

    if (range->token)
        return tracks_take(tracks, time, NO_THREAD, "NVTX %.50s", name);
    if (nests(ranges, index))
        return tracks_find(tracks, range->thread, "NVTX");
    return tracks_take(tracks, time, range->thread, "NVTX, overlapping");
}

/* Only the part inside the cut is written. */
static void end_range(struct perfetto_ranges *ranges, struct tracks *tracks,
                      const struct replay *replay, size_t index, const struct record_range *end)
{
    struct record_range *range = &ranges->open.at[index];
    const struct record_scope *scope =
        &catalog_get(&replay->catalog, RECORD_SCOPE, range->scope)->scope;
    const char *name = catalog_string_or(&replay->catalog, scope->name, "(unnamed)");
    struct interval time = {larger(range->time, replay->coverage.cut.from),
                            smaller(end ? end->time : replay->end_ns, replay->coverage.cut.to)};

    if (time.start <= time.end) {
        tracks_open(tracks,
                    (struct track_event){"X", "nvtx", name,
                                         track_of(ranges, tracks, index, name, time), time});
        if (!end)
            json_flag(&tracks->json, "never_ended", true);
        tracks_close(tracks);
    }
    memmove(range, range + 1, (--ranges->open.count - index) * sizeof *range);
}

void perfetto_on_range(struct perfetto_ranges *ranges, struct tracks *tracks,
                       const struct replay *replay, const struct record_range *range)
{
    if (!range->is_end && range->time < replay->coverage.cut.to &&
        ranges->open.count < MAX_OPEN_RANGES)
        VEC_PUSH(&tracks->arena, ranges->open, *range);
    for (size_t i = ranges->open.count; range->is_end && i-- > 0;) {
        if (scopes_is_end_of(range, &ranges->open.at[i])) {
            end_range(ranges, tracks, replay, i, range);
            return;
        }
    }
}

void perfetto_end_ranges(struct perfetto_ranges *ranges, struct tracks *tracks,
                         const struct replay *replay)
{
    while (ranges->open.count)
        end_range(ranges, tracks, replay, ranges->open.count - 1, NULL);
}
