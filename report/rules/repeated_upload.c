#include "report/rules/rules.h"

enum { FEWEST_REPEATS = 3, FEWEST_FOR_A_HINT = 10 };

static void hint(struct model *model, const struct line *line, struct transfer uploads)
{
    const struct transfer *resent = &line->copies->resent;

    if (resent->count >= FEWEST_FOR_A_HINT && !line->location.library &&
        rules_matters(model,
                      scaled(uploads.ns, smaller(resent->bytes, uploads.bytes), uploads.bytes), 5))
        notes_add(model,
                  "Hint: %s uploads the same host buffer again %s times. Rerun with --deep to see "
                  "whether the bytes change.",
                  line->label, COUNT(resent->count));
}

static void find(struct model *model, const struct line *line, struct transfer uploads)
{
    const struct line_contents *contents = &line->contents;
    const struct transfer *repeated = &contents->repeated;
    uint64_t saving = scaled(uploads.ns, smaller(repeated->bytes, uploads.bytes), uploads.bytes);
    bool all_held = contents->held == repeated->count;

    if (repeated->count < FEWEST_REPEATS || line->location.library ||
        !rules_matters(model, saving, 1))
        return;
    rules_add(model,
              (struct finding){
                  "repeated-upload",
                  .stack = line->stack,
                  .count = repeated->count,
                  .bytes = repeated->bytes,
                  .has_saving = true,
                  .saving_ns = saving,
                  .removable = contents->changed ? NOT_REMOVABLE
                               : all_held        ? REMOVABLE
                                                 : MAYBE_REMOVABLE,
                  .title = SAY("The same bytes are uploaded again %s times: %s of repeats",
                               COUNT(repeated->count), BYTES(repeated->bytes)),
                  .evidence = SAY("in %s; %s", line->label,
                                  contents->changed ? "the GPU had changed its copy in between"
                                  : all_held        ? "the GPU still held them each time"
                                             : "whether the GPU changed its copy was not checked"),
                  .advice = contents->changed
                                ? SAY("Keep a clean copy on the GPU (%s more) and restore it with "
                                      "a device-side copy.",
                                      BYTES(contents->distinct_bytes))
                                : SAY("Upload once and keep the device pointer%s, which holds %s.",
                                      all_held ? "" : " if no kernel writes there",
                                      BYTES(contents->distinct_bytes)),
              });
}

void rule_repeated_upload(struct model *model)
{
    VEC_EACH(line, model->lines) {
        struct transfer uploads = lines_transfer(*line, COPY_HTOD);

        if (uploads.count)
            (model->header.identity.options & TRACE_DEEP ? find : hint)(model, *line, uploads);
    }
}
