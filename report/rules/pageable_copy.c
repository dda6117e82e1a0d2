#include "report/rules/rules.h"

enum { SMALLEST_MEAN = 256 << 10, FEWEST = 3, BYTES_PER_MIB = 1 << 20 };

#define PINNING_NS_PER_MIB (400 * NS_PER_US)

/* This run's own pinned copies if it has any, otherwise what the bus of its generation gives. */
static uint64_t pinned_ns(const struct model *model, uint64_t bytes)
{
    const struct transfer *measured = &model->gpu.large_pinned;
    uint64_t major = catalog_device(&model->catalog, 0)->major;
    uint64_t bytes_per_ns = major >= 9 ? 45 : major == 8 ? 22 : 11;

    return measured->count ? scaled(measured->ns, bytes, measured->bytes) : bytes / bytes_per_ns;
}

void rule_pageable_copy(struct model *model)
{
    VEC_EACH(each, model->lines) {
        const struct line *line = *each;
        struct transfer copies = {0};

        if (!line->copies || line->location.library ||
            rules_found(model, "repeated-upload", line) ||
            rules_found(model, "needless-download", line))
            continue;
        transfer_add(&copies, line->copies->by[COPY_HTOD][HOST_PAGEABLE]);
        transfer_add(&copies, line->copies->by[COPY_DTOH][HOST_PAGEABLE]);
        if (copies.count < FEWEST || copies.bytes / copies.count < SMALLEST_MEAN)
            continue;

        /* Pinning is slow itself, so a buffer that is copied only once gains nothing. */
        uint64_t buffers =
            line->copies->buffers ? line->copies->buffer_bytes : copies.bytes / copies.count;
        uint64_t saving = since(pinned_ns(model, copies.bytes) +
                                    scaled(PINNING_NS_PER_MIB, buffers, BYTES_PER_MIB),
                                copies.ns);

        if (!rules_matters(model, saving, 3))
            continue;
        rules_add(
            model,
            (struct finding){
                "pageable-copy",
                .stack = line->stack,
                .count = copies.count,
                .bytes = copies.bytes,
                .has_saving = true,
                .saving_ns = saving,
                .title = SAY("%s copies use pageable host memory: %s at %s", COUNT(copies.count),
                             BYTES(copies.bytes),
                             figure_rate(ratio(copies.bytes, copies.ns) * 1e9).text),
                .evidence = SAY("in %s", line->label),
                .advice =
                    line->location.is_framework
                        ? "Keep the host array in pinned memory (pin_memory, cupyx.empty_pinned)."
                        : "Allocate the host buffer once with cudaMallocHost.",
            });
    }
}
