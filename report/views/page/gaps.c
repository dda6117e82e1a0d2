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

static void add_coverage(struct gap_tally *tally, uint64_t samples, uint64_t ns, uint64_t period)
{
    tally->samples += samples;
    tally->sampled_ns += ns;
    tally->longest_period_ns = larger(tally->longest_period_ns, period);
}

void gaps_add_sample(struct usual_gaps *gaps, const struct record *sample, bool is_in_gap)
{
    const struct record_host_sample *taken = &sample->host_sample;
    struct record_host_sample *latest = &gaps->latest[taken->thread % MOST_GAP_THREADS];
    uint64_t period = idle_believable_period(gaps->labels->profile->replay, latest, taken);
    size_t i = place_of(gaps, taken->thread);

    *latest = *taken;
    if (!is_in_gap || i == MOST_GAP_THREADS)
        return;
    if (i == gaps->open_count) {
        gaps->open[gaps->open_count++].thread = taken->thread;
        gaps->open[i].tally = (struct gap_tally){0};
    }
    add_coverage(&gaps->open[i].tally, 1, period, period);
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
    add_coverage(gap->tally, own->samples, own->sampled_ns, own->longest_period_ns);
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
    if (slot) {
        ((struct usual_gap *)*slot)->ns += ns;
        take_samples(gaps, *slot, event->work.thread);
    }
    gaps->last_work = work + 1;
    gaps->open_count = 0;
    return slot ? &((struct usual_gap *)*slot)->label : NULL;
}

/* Brief gaps get a few samples more or fewer than their due, by chance. */
static uint64_t unsampled_ns(const struct usual_gap *gap)
{
    enum { BY_CHANCE = 4 };

    return since(gap->tally->sampled_ns + BY_CHANCE * gap->tally->longest_period_ns, gap->ns);
}

/* Samples that cover under half of the time do not speak for the rest. */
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
    const char *covered = SAY("samples cover %s of the time", SHARE(tally->sampled_ns, gap->ns));

    if (unsampled_ns(gap) > gap->ns / 2)
        return (struct timeline_label){
            SHADE_UNEXPLAINED, "not sampled",
            SAY("%s in gaps like this, before %s", covered, gap->next_work)};
    label.detail =
        SAY("%s of %s sample%s in gaps like this, before %s", COUNT(tally->causes[most].samples),
            COUNT(tally->samples), PLURAL(tally->samples), gap->next_work);
    if (unsampled_ns(gap) > gap->ns / 5)
        label.detail = SAY("%s; %s", label.detail, covered);
    return label;
}

void gaps_finish(struct usual_gaps *gaps)
{
    VEC_EACH(gap, gaps->list)
        (*gap)->label = label_of(gaps, *gap);
}
