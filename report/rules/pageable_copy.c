#include "report/rules/rule.h"

enum { SMALLEST_MEAN = 256 << 10, FEWEST = 3, BYTES_PER_MIB = 1 << 20, LARGE = 1 << 20 };

#define PINNING_NS_PER_MIB (400 * NS_PER_US)
/* For how long a blocking copy from pinned memory leaves the GPU idle. */
#define CALL_NS (8 * NS_PER_US)

struct pageable_copy_tally {
    struct transfer large_pinned;
};

static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct record_copy *copy = &event->record->copy;
    struct pageable_copy_tally *tally = state;

    (void)model;
    if (event->counts && copy->host == HOST_PINNED && copy->bytes >= LARGE &&
        copy->direction <= COPY_DTOH)
        transfer_add(&tally->large_pinned, copies_transfer(copy));
}

/* This run's own pinned copies if it has any, otherwise what the bus of its generation gives. */
static uint64_t pinned_ns(const struct model *model, const struct transfer *measured,
                          uint64_t bytes)
{
    uint64_t major = catalog_device(&model->replay->catalog, 0)->major;
    uint64_t bytes_per_ns = major >= 9 ? 45 : major == 8 ? 22 : 11;

    return measured->count ? scaled(measured->ns, bytes, measured->bytes) : bytes / bytes_per_ns;
}

/*
 * The driver moves the bytes through a pinned buffer of its own. For a copy that fits there, the
 * GPU's record covers only the fast half, and the GPU idles through the other.
 */
static uint64_t staging_ns(const struct model *model, const struct line *line, uint64_t copies)
{
    uint64_t idle = 0;

    VEC_EACH(entry, model->account.entries) {
        if ((*entry)->api != API_MEMCPY && (*entry)->api != API_MEMCPY_ASYNC)
            continue;
        VEC_EACH(charge, (*entry)->charges)
            idle += (*charge)->call && (*charge)->stack->line == line ? (*charge)->ns : 0;
    }
    return since(copies * CALL_NS, idle);
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct pageable_copy_tally *tally = state;

    VEC_EACH(each, model->replay->lines.list) {
        const struct line *line = *each;
        const struct line_copies *copied = SIDE_READ(model->copies.by_line, line->index);
        struct transfer copies = {0};

        if (line->location.library || verdict_explains(verdict, line))
            continue;
        transfer_add(&copies, copied->by[COPY_HTOD][HOST_PAGEABLE]);
        transfer_add(&copies, copied->by[COPY_DTOH][HOST_PAGEABLE]);
        if (copies.count < FEWEST || copies.bytes / copies.count < SMALLEST_MEAN)
            continue;

        uint64_t staging = staging_ns(model, line, copies.count);

        copies.ns += staging;

        /* Pinning is slow itself, so a buffer that is copied only once gains nothing. */
        uint64_t buffers = copied->buffers ? copied->buffer_bytes : copies.bytes / copies.count;
        uint64_t saving = since(pinned_ns(model, &tally->large_pinned, copies.bytes) +
                                    scaled(PINNING_NS_PER_MIB, buffers, BYTES_PER_MIB),
                                copies.ns);

        if (!rule_matters(model, saving, 3))
            continue;

        enum direction way =
            copied->by[COPY_HTOD][HOST_PAGEABLE].ns >= copied->by[COPY_DTOH][HOST_PAGEABLE].ns
                ? COPY_HTOD
                : COPY_DTOH;
        struct heaviest heaviest =
            rule_heaviest(model, &model->copies.callers[way][HOST_PAGEABLE], line);

        verdict_explain(verdict, line);
        verdict_add(
            verdict,
            (struct finding){
                .stack = heaviest.stack,
                .kind = way == COPY_HTOD ? NULL : "download",
                .count = copies.count,
                .bytes = copies.bytes,
                .has_saving = true,
                .saving_ns = saving,
                .title = SAY("%s copies use pageable host memory: %s at %s", COUNT(copies.count),
                             BYTES(copies.bytes),
                             figure_rate(ratio(copies.bytes, copies.ns) * 1e9).text),
                .evidence =
                    SAY("in %s%s", heaviest.label,
                        staging > copies.ns / 10 ? "; that speed counts the driver's staging" : ""),
                .advice = line->location.is_framework
                              ? "Keep the host array in pinned memory."
                              : "Allocate the host buffer once with cudaMallocHost.",
            });
    }
}

static void carry_tally(struct carry *carry, void *state)
{
    struct pageable_copy_tally *tally = state;

    CARRY_TRANSFER(carry, pageable_copy.large_pinned, tally->large_pinned);
}

const struct rule pageable_copy_rule = {apply, .types = ON(RECORD_COPY), .observe = observe,
                                        .tally_size = sizeof(struct pageable_copy_tally),
                                        .carry = carry_tally};
