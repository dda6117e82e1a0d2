#include "report/rules/rule.h"

enum { FEWEST = 3 };

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    struct transfer uploads = copies_total(&model->copies, COPY_HTOD);

    (void)state;
    VEC_EACH(each, model->replay->lines.list) {
        const struct line *line = *each;
        const struct line_repeats *repeats = SIDE_READ(model->repeats.by_line, line->index);
        const struct transfer *known = &repeats->known, *returned = &repeats->returned;
        struct transfer downloads = copies_at(&model->copies, line, COPY_DTOH);
        uint64_t count = known->count + returned->count, bytes = known->bytes + returned->bytes;
        uint64_t saving =
            scaled(downloads.ns, smaller(bytes, downloads.bytes), downloads.bytes) +
            scaled(uploads.ns, smaller(returned->bytes, uploads.bytes), uploads.bytes);
        bool goes_back = returned->bytes > known->bytes;

        if (count < FEWEST || line->location.library || !rule_matters(model, saving, 1))
            continue;

        struct heaviest heaviest =
            rule_heaviest(model, copies_callers(&model->copies, line, COPY_DTOH), line);

        verdict_explain(verdict, line);
        verdict_add(
            verdict,
            (struct finding){
                .stack = heaviest.stack,
                .count = count,
                .bytes = bytes,
                .has_saving = true,
                .saving_ns = saving,
                .title =
                    SAY("%s downloads of bytes that %s: %s", COUNT(count),
                        goes_back ? "go back up unchanged" : "the host already had", BYTES(bytes)),
                .evidence = SAY("in %s", heaviest.label),
                .advice = goes_back ? "Leave the data on the GPU between kernels, and "
                                      "download only what the host reads."
                                    : "Download, and compute, only when the data can have changed.",
            });
    }
}

const struct rule needless_download_rule = {apply};
