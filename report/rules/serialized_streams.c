#include "report/rules/rule.h"

enum { MAX_STREAMS = 64, FEWEST_CHAINS = 10 };

/* Work that starts this soon after other work has ended was waiting for it. */
#define HANDOVER_NS (20 * NS_PER_US)

/* A GPU's work between two waits of the host. */
struct batch {
    uint64_t waits, stream_waits; /* of the host, and between streams, when it began */
    uint64_t busy_ns;
    uint64_t packed_ns; /* if all of it were packed onto the GPU as tightly as it fits */
    uint64_t chains;    /* from a stream through the legacy stream to another */
    bool was_legacy, was_held;
    uint64_t last_stream;
    size_t count;
    struct {
        uint64_t id, ns;
    } streams[MAX_STREAMS];
    uint8_t hints[MAX_STREAMS]; /* by id: where that stream may be, to spare a search */
};

struct chaining {
    uint64_t saving_ns, chains, streams;
};

struct serialized_streams_tally {
    SIDE_TABLE(struct batch) by_device;
    SIDE_TABLE(uint64_t) chains_by_line;
    const struct line *worst;
    uint64_t stream_waits;
    struct chaining total;
};

/* Streams that wait for each other's events may depend on each other, so they are left alone. */
static void close_batch(struct chaining *total, const struct batch *batch, uint64_t stream_waits)
{
    uint64_t shortest = batch->packed_ns;

    if (!batch->chains || batch->stream_waits != stream_waits)
        return;
    for (size_t i = 0; i < batch->count; i++)
        shortest = larger(shortest, batch->streams[i].ns);
    total->saving_ns += since(shortest, batch->busy_ns);
    total->chains += batch->chains;
    total->streams = larger(total->streams, batch->count - 1);
}

static void add_to_stream(struct batch *batch, const struct gpu_work *work)
{
    uint8_t *hint = &batch->hints[work->stream % MAX_STREAMS];
    size_t i = *hint < batch->count && batch->streams[*hint].id == work->stream ? *hint : 0;

    while (i < batch->count && i + 1 < MAX_STREAMS && batch->streams[i].id != work->stream)
        i++;
    if (i == batch->count) {
        batch->streams[i].id = work->stream;
        batch->streams[batch->count++].ns = 0;
    }
    *hint = (uint8_t)i;
    batch->streams[i].ns += work->duration;
}

static void blame(struct serialized_streams_tally *tally, const struct model *model, uint64_t stack)
{
    const struct line *line = replay_stack(model->replay, stack)->line;
    uint64_t chains = ++*SIDE_ENTRY(&model->replay->arena, tally->chains_by_line, line->index);

    if (!tally->worst || chains > *SIDE_READ(tally->chains_by_line, tally->worst->index))
        tally->worst = line;
}

static bool was_held(const struct gpu_work *work)
{
    uint64_t free_at = work->before.busy_until;

    return work->launched < free_at && work->start >= free_at && work->gap <= HANDOVER_NS;
}

static void on_work(struct serialized_streams_tally *tally, const struct model *model,
                    const struct gpu_work *work)
{
    struct batch *batch = SIDE_ENTRY(&model->replay->arena, tally->by_device, work->device);
    bool is_legacy = work->flags & WORK_ON_LEGACY_STREAM;

    if (batch->waits != model->waits.finished || !batch->count) {
        close_batch(&tally->total, batch, tally->stream_waits);
        memset(batch, 0, offsetof(struct batch, streams));
        batch->waits = model->waits.finished;
        batch->stream_waits = tally->stream_waits;
    }
    batch->busy_ns +=
        since(larger(work->before.busy_until, work->start), work->start + work->duration);
    batch->packed_ns += rule_packed_ns(model, work);
    add_to_stream(batch, work);
    if (is_legacy && !batch->was_legacy) {
        batch->was_held = was_held(work) && batch->count > 1;
        if (batch->was_held && work->stack)
            blame(tally, model, work->stack);
    } else if (!is_legacy) {
        batch->chains += batch->was_legacy && batch->was_held && was_held(work) &&
                         work->stream != batch->last_stream;
        batch->last_stream = work->stream;
    }
    batch->was_legacy = is_legacy;
}

static HOT void observe(void *state, const struct model *model, const struct event *event)
{
    struct serialized_streams_tally *tally = state;

    if (event->type == RECORD_CALL)
        tally->stream_waits += event->record->call.api == API_STREAM_WAIT;
    else if (event->counts)
        on_work(tally, model, &event->work);
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct serialized_streams_tally *tally = state;
    struct chaining total = tally->total;

    VEC_EACH(batch, tally->by_device)
        if (*batch)
            close_batch(&total, *batch, tally->stream_waits);
    if (total.chains < FEWEST_CHAINS || !rule_idle_matters(model, total.saving_ns, 5))
        return;
    verdict_add(
        verdict,
        (struct finding){
            .stack = tally->worst ? tally->worst->stack : NULL,
            .count = total.chains,
            .has_saving = true,
            .saving_ns = total.saving_ns,
            .title = SAY("%s streams take turns, chained %s times by work on the default stream",
                         COUNT(total.streams), COUNT(total.chains)),
            .evidence =
                SAY("in %s", tally->worst ? tally->worst->label : "a launch that names no stream"),
            .advice = "Give that work the stream that needs it, or build with --default-stream "
                      "per-thread.",
        });
}

static void carry_batch(struct carry *carry, struct batch *batch)
{
    CARRY(carry, batch, .waits = &batch->waits, .stream_waits = &batch->stream_waits,
          .busy_ns = &batch->busy_ns, .packed_ns = &batch->packed_ns, .chains = &batch->chains,
          .last_stream = &batch->last_stream, .was_legacy = &batch->was_legacy,
          .was_held = &batch->was_held);
    CARRY_BELOW(carry, batch.count, batch->count, MAX_STREAMS + 1);
    CARRY_LIST(carry, batch.streams, i, batch->count, batch->count, NULL)
        CARRY(carry, stream_time, .id = &batch->streams[i].id, .ns = &batch->streams[i].ns);
}

static void carry_tally(struct carry *carry, void *state)
{
    struct serialized_streams_tally *tally = state;

    CARRY(carry, serialized_streams, .stream_waits = &tally->stream_waits,
          .total_saving_ns = &tally->total.saving_ns, .total_chains = &tally->total.chains,
          .total_streams = &tally->total.streams);
    CARRY_TABLE(carry, serialized_streams.by_device, tally->by_device, batch)
        carry_batch(carry, batch);
    CARRY_SUMS(carry, serialized_streams.chains_by_line, tally->chains_by_line);
    CARRY(carry, serialized_streams, .worst = &tally->worst);
}

const struct rule serialized_streams_rule = {
    apply, .types = ON(RECORD_KERNEL) | ON(RECORD_COPY) | ON(RECORD_CALL), .observe = observe,
    .tally_size = sizeof(struct serialized_streams_tally), .carry = carry_tally};
