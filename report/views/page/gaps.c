#include "report/views/page/gaps.h"

#define SAY(...) arena_format(gaps->labels->arena, __VA_ARGS__)

static void count(struct gap_tally *tally, const struct timeline_label *label, uint64_t samples)
{
    size_t i = 0, rarest = 0;

    for (; i < tally->count && tally->causes[i].label != label; i++)
        rarest = tally->causes[i].samples < tally->causes[rarest].samples ? i : rarest;
    if (i == tally->count) {
        i = tally->count < MOST_GAP_CAUSES ? tally->count++ : rarest;
        tally->causes[i].label = label;
        tally->causes[i].samples = 0;
    }
    tally->causes[i].samples += samples;
}

static size_t place_of(const struct usual_gaps *gaps, uint64_t thread)
{
    size_t i = 0;

    while (i < gaps->open_count && gaps->open[i].thread != thread)
        i++;
    return i;
}

void gaps_add_sample(struct usual_gaps *gaps, const struct record *sample)
{
    size_t i = place_of(gaps, sample->host_sample.thread);

    if (i == MOST_GAP_THREADS)
        return;
    if (i == gaps->open_count) {
        gaps->open[gaps->open_count++].thread = sample->host_sample.thread;
        gaps->open[i].tally.samples = gaps->open[i].tally.count = 0;
    }
    gaps->open[i].tally.samples++;
    count(&gaps->open[i].tally, labels_find(gaps->labels, sample), 1);
}

/* The gap belongs to the thread that ends it. */
static void take_samples(struct usual_gaps *gaps, struct usual_gap *gap, uint64_t thread)
{
    size_t i = place_of(gaps, thread ? thread : gaps->labels->profile->replay->header.identity.pid);

    if (i == gaps->open_count)
        return;

    const struct gap_tally *own = &gaps->open[i].tally;

    if (!gap->tally)
        gap->tally = ARENA_NEW(gaps->labels->arena, struct gap_tally);
    gap->tally->samples += own->samples;
    for (size_t cause = 0; cause < own->count; cause++)
        count(gap->tally, own->causes[cause].label, own->causes[cause].samples);
}

const struct timeline_label *gaps_close(struct usual_gaps *gaps, const struct event *event,
                                        uint64_t ns)
{
    struct arena *arena = gaps->labels->arena;
    uint64_t work = event->work.shape ? DIRECTIONS + event->work.shape->kernel->index
                                      : event->record->copy.direction;
    const uint64_t key[] = {gaps->last_work, work, (uint64_t)__builtin_clzll(ns | 1) / 2};
    void **slot = ns ? map_slot(&gaps->by_place, arena, key, sizeof key) : NULL;

    if (slot && !*slot) {
        struct usual_gap *gap = *slot = ARENA_NEW(arena, struct usual_gap);

        gap->next_work = labels_find(gaps->labels, event->record)->name;
        VEC_PUSH(arena, gaps->list, gap);
    }
    if (slot)
        take_samples(gaps, *slot, event->work.thread);
    gaps->last_work = work + 1;
    gaps->open_count = 0;
    return slot ? &((struct usual_gap *)*slot)->label : NULL;
}

static struct timeline_label label_of(struct usual_gaps *gaps, const struct usual_gap *gap)
{
    const struct gap_tally *tally = gap->tally;
    size_t most = 0;

    if (!tally)
        return (struct timeline_label){SHADE_UNEXPLAINED, SAY("idle before %s", gap->next_work),
                                       "no sample fell in a gap like this"};
    for (size_t i = 1; i < tally->count; i++)
        most = tally->causes[i].samples > tally->causes[most].samples ? i : most;

    struct timeline_label label = *tally->causes[most].label;

    label.detail =
        SAY("%s of %s sample%s in gaps like this, before %s", COUNT(tally->causes[most].samples),
            COUNT(tally->samples), PLURAL(tally->samples), gap->next_work);
    return label;
}

void gaps_finish(struct usual_gaps *gaps)
{
    VEC_EACH(gap, gaps->list)
        (*gap)->label = label_of(gaps, *gap);
}
