#include "report/rules/rule.h"

enum { FEWEST_REPEATS = 3, FEWEST_CHECKS = 2, FEWEST_FOR_A_HINT = 10, SMALLEST_RESENT = 64 << 10 };

struct repeated_upload_tally {
    SIDE_TABLE(struct transfer) resent_by_line;
};

static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct record_call *call = &event->record->call;
    struct repeated_upload_tally *tally = state;

    if (model->copies.is_resend && call->bytes >= SMALLEST_RESENT) {
        size_t index = replay_stack(model->replay, call->stack)->line->index;

        transfer_add(SIDE_ENTRY(&model->replay->arena, tally->resent_by_line, index),
                     (struct transfer){1, call->bytes, 0});
    }
}

static void hint(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct repeated_upload_tally *tally = state;

    VEC_EACH(each, model->replay->lines.list) {
        const struct line *line = *each;
        const struct transfer *resent = SIDE_READ(tally->resent_by_line, line->index);
        struct transfer uploads = copies_at(&model->copies, line, COPY_HTOD);

        if (resent->count >= FEWEST_FOR_A_HINT && !line->location.library &&
            rule_matters(
                model, scaled(uploads.ns, smaller(resent->bytes, uploads.bytes), uploads.bytes), 5))
            verdict_note(
                verdict,
                "Hint: %s uploads the same host buffer again %s times. Rerun with --deep to see "
                "whether the bytes change.",
                line->label, COUNT(resent->count));
    }
}

static void find_hashed(struct verdict *verdict, const struct model *model, const struct line *line)
{
    const struct line_repeats *repeats = SIDE_READ(model->repeats.by_line, line->index);
    const struct transfer *repeated = &repeats->repeated;
    uint64_t saving = rule_copy_cost(model, line, COPY_HTOD, repeated->bytes);
    bool all_held = repeats->held == repeated->count;

    if (repeated->count < FEWEST_REPEATS || line->location.library ||
        !rule_matters(model, saving, 1))
        return;

    struct heaviest heaviest =
        rule_heaviest(model, copies_callers(&model->copies, line, COPY_HTOD), line);

    verdict_explain(verdict, line);
    verdict_add(
        verdict,
        (struct finding){
            .stack = heaviest.stack,
            .count = repeated->count,
            .bytes = repeated->bytes,
            .has_saving = true,
            .saving_ns = saving,
            .removable = repeats->changed ? NOT_REMOVABLE
                         : all_held       ? REMOVABLE
                                          : MAYBE_REMOVABLE,
            .title = SAY("The same bytes are uploaded again %s times: %s of repeats",
                         COUNT(repeated->count), BYTES(repeated->bytes)),
            .evidence = SAY("in %s; %s", heaviest.label,
                            repeats->changed ? "the GPU had changed its copy in between"
                            : all_held       ? "the GPU still held them each time"
                                             : "whether the GPU changed its copy was not checked"),
            .advice = repeats->changed
                          ? SAY("Keep a clean copy on the GPU (%s more) and restore it with "
                                "a device-side copy.",
                                BYTES(repeats->distinct_bytes))
                          : SAY("Upload once and keep the device pointer%s, which holds %s.",
                                all_held ? "" : " if no kernel writes there",
                                BYTES(repeats->distinct_bytes)),
        });
}

static void find_sampled(struct verdict *verdict, const struct model *model,
                         const struct line *line, struct transfer uploads)
{
    const struct sampled_uploads *sampled =
        &SIDE_READ(model->repeats.by_line, line->index)->sampled[CHECK_REPEAT];
    uint64_t same = sampled->bytes - sampled->changed_bytes;
    uint64_t count = scaled(uploads.count - 1, same, sampled->bytes),
             bytes = scaled(uploads.bytes, count, uploads.count);
    uint64_t saving = rule_copy_cost(model, line, COPY_HTOD, bytes);

    if (sampled->checks < FEWEST_CHECKS || same < sampled->changed_bytes ||
        count < FEWEST_REPEATS || line->location.library || !rule_matters(model, saving, 3))
        return;

    struct heaviest heaviest =
        rule_heaviest(model, copies_callers(&model->copies, line, COPY_HTOD), line);

    verdict_explain(verdict, line);
    verdict_add(verdict,
                (struct finding){
                    .stack = heaviest.stack,
                    .count = count,
                    .bytes = bytes,
                    .has_saving = true,
                    .saving_ns = saving,
                    .removable = MAYBE_REMOVABLE,
                    .title = SAY("The same bytes are uploaded again about %s times: %s of repeats",
                                 COUNT(count), BYTES(bytes)),
                    .evidence = SAY("in %s; estimated from %s sampled uploads", heaviest.label,
                                    COUNT(sampled->checks)),
                    .advice = "Upload once and keep the device pointer. If a kernel writes there, "
                              "keep a clean copy on the GPU; --deep tells which.",
                });
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    VEC_EACH(line, model->replay->lines.list) {
        struct transfer uploads = copies_at(&model->copies, *line, COPY_HTOD);

        if (uploads.count && (model->replay->header.identity.options & TRACE_DEEP))
            find_hashed(verdict, model, *line);
        else if (uploads.count)
            find_sampled(verdict, model, *line, uploads);
    }
}

static void carry_tally(struct carry *carry, void *state)
{
    struct repeated_upload_tally *tally = state;

    CARRY_TABLE(carry, repeated_upload.resent_by_line, tally->resent_by_line, resent)
        transfer_carry(carry, resent);
}

const struct rule repeated_upload_rule = {apply,
                                          hint,
                                          .types = ON(RECORD_CALL),
                                          .observe = observe,
                                          .tally_size = sizeof(struct repeated_upload_tally),
                                          .carry = carry_tally};
