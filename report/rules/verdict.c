#include "report/rules/verdict.h"

#include <stdlib.h>

static struct finding *find(const struct verdict *verdict, const char *rule,
                            const struct line *line)
{
    VEC_EACH(finding, verdict->findings)
        if (finding->line == line && strcmp(finding->rule, rule) == 0)
            return finding;
    return NULL;
}

bool verdict_has(const struct verdict *verdict, const char *rule, const struct line *line)
{
    return find(verdict, rule, line);
}

void verdict_add(struct verdict *verdict, struct finding finding)
{
    enum { MAX_FINDINGS = 2000 };

    finding.line = finding.stack && finding.stack->frames.list.count ? finding.stack->line : NULL;

    struct finding *earlier = find(verdict, finding.rule, finding.line);

    if (!earlier) {
        if (verdict->findings.count < MAX_FINDINGS)
            VEC_PUSH(verdict->arena, verdict->findings, finding);
        return;
    }
    earlier->count += finding.count;
    earlier->bytes += finding.bytes;
    earlier->saving_ns += finding.saving_ns;
    if (!earlier->others++)
        earlier->other_title = finding.title;
}

void verdict_explain(struct verdict *verdict, const struct line *line)
{
    *SIDE_ENTRY(verdict->arena, verdict->explained, line->index) = true;
}

/* A trial run is mostly set-up, and the real one mostly steps. */
static uint64_t worth(const struct finding *finding)
{
    enum { RECURRING_WEIGHT = 10 };

    return finding->happens_once ? finding->saving_ns / RECURRING_WEIGHT : finding->saving_ns;
}

int verdict_compare(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    if (a->urgency != b->urgency)
        return b->urgency - a->urgency;
    if (a->is_footnote != b->is_footnote)
        return a->is_footnote - b->is_footnote;
    return worth(a) != worth(b) ? descending(worth(a), worth(b)) : descending(a->bytes, b->bytes);
}

void verdict_close(struct verdict *verdict, uint64_t available_ns)
{
    VEC_EACH(finding, verdict->findings) {
        finding->saving_ns = smaller(finding->saving_ns, available_ns);
        if (finding->others)
            finding->evidence = arena_format(
                verdict->arena, "%s. Also: %s%s", finding->evidence, finding->other_title,
                finding->others > 1
                    ? arena_format(verdict->arena, ", and %s more", COUNT(finding->others - 1))
                    : "");
    }
    if (verdict->findings.count)
        qsort(verdict->findings.at, verdict->findings.count, sizeof *verdict->findings.at,
              verdict_compare);
}

void verdict_note(struct verdict *verdict, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    const char *note = arena_vformat(verdict->arena, format, arguments);

    va_end(arguments);
    VEC_EACH(earlier, verdict->notes)
        if (strcmp(*earlier, note) == 0)
            return;
    VEC_PUSH(verdict->arena, verdict->notes, note);
}
