#include "report/rules/rule.h"

enum { FEWEST_TRIPS = 5, FEWEST_CHECKS = 2, LITTLE_PERCENT = 10 };

static void find(struct verdict *verdict, const struct model *model, const struct line *up)
{
    const struct line_repeats *repeats = SIDE_READ(model->repeats.by_line, up->index);
    const struct sampled_uploads *sampled = &repeats->sampled[CHECK_RETURN];

    if (sampled->checks < FEWEST_CHECKS ||
        sampled->changed_bytes > scaled(sampled->bytes, LITTLE_PERCENT, 100))
        return;

    const struct line *down = repeats->download->line;
    struct transfer uploads = copies_at(&model->copies, up, COPY_HTOD),
                    downloads = copies_at(&model->copies, down, COPY_DTOH);
    uint64_t trips = smaller(uploads.count, downloads.count),
             bytes = smaller(uploads.bytes, downloads.bytes);
    uint64_t saving =
        rule_copy_cost(model, down, COPY_DTOH, bytes) + rule_copy_cost(model, up, COPY_HTOD, bytes);

    if (trips < FEWEST_TRIPS || down->location.library || verdict_gives_way(verdict, down) ||
        verdict_gives_way(verdict, up) || !rule_idle_matters(model, saving, 3))
        return;

    struct heaviest heaviest =
        rule_heaviest(model, copies_callers(&model->copies, down, COPY_DTOH), down);

    verdict_explain(verdict, down);
    verdict_explain(verdict, up);
    verdict_add(verdict, (struct finding){
                             .stack = heaviest.stack,
                             .count = trips,
                             .bytes = 2 * bytes,
                             .has_saving = true,
                             .saving_ns = saving,
                             .title = SAY("%s goes to the host and back %s times, %s",
                                          BYTES(bytes / trips), COUNT(trips),
                                          sampled->changed_bytes
                                              ? SAY("about %s of it changed",
                                                    SHARE(sampled->changed_bytes, sampled->bytes))
                                              : "with no change seen"),
                             .evidence = SAY("down in %s; up in %s", heaviest.label, up->label),
                             .advice = "Leave the data on the GPU and change it there, or copy "
                                       "only the part that the host needs.",
                         });
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    (void)state;
    VEC_EACH(line, model->replay->lines.list)
        find(verdict, model, *line);
}

const struct rule round_trip_rule = {apply};
