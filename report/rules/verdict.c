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

int verdict_compare(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    if (a->urgency != b->urgency)
        return b->urgency - a->urgency;
    return a->saving_ns != b->saving_ns ? descending(a->saving_ns, b->saving_ns)
                                        : descending(a->bytes, b->bytes);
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
