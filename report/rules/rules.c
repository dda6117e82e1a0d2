#include "report/rules/rules.h"

#include "report/rules/needs.h"
#include "report/rules/rule.h"

#define JOB_RULE(...)
#define RULE(id, ...) extern const struct rule id##_rule;
#include "report/rules/rules.def"
#undef RULE

/* Those of a process come first in rules.def, so this has the indices of `rule_rows`. */
static const struct rule *const rule_table[] = {
#define RULE(id, ...) [id##_rule_id] = &id##_rule,
#include "report/rules/rules.def"
#undef RULE
};
#undef JOB_RULE

enum { PROCESS_RULES = sizeof rule_table / sizeof(struct rule *) };

void rules_begin(struct rule_tallies *tallies, struct arena *arena)
{
    for (size_t i = 0; i < PROCESS_RULES; i++)
        tallies->of_rule[i] =
            rule_table[i]->observe ? arena_alloc(arena, rule_table[i]->tally_size) : NULL;
}

static inline __attribute__((always_inline)) void observe_as(struct rule_tallies *tallies,
                                                             const struct model *model,
                                                             const struct event *event,
                                                             unsigned type)
{
#pragma GCC unroll 64
    for (size_t i = 0; i < PROCESS_RULES; i++)
        if (rule_table[i]->types & ON(type))
            rule_table[i]->observe(tallies->of_rule[i], model, event);
}

void rules_observe(struct rule_tallies *tallies, const struct model *model,
                   const struct event *event)
{
    CALL_WITH_TYPE(event->type, observe_as, tallies, model, event)
}

void rules_carry(struct rule_tallies *tallies, struct model *model, struct carry *carry)
{
    for (size_t i = 0; i < PROCESS_RULES; i++) {
        const struct rule *rule = rule_table[i];

        if (rule->carry &&
            carry_section(carry, arena_format(&carry->scratch, "rule %s", rule_rows[i].name))) {
            rule->carry(carry, tallies->of_rule[i]);
            carry_close(carry);
        } else if (carry->is_loading &&
                   (!rule->measured || replay_measured(model->replay, rule->measured)) &&
                   (rule->types & model->replay->types_seen) &&
                   !needs_why_not_offered(model, rule_rows[i].needs & NEED_FORMAT_3)) {
            VEC_PUSH(carry->arena, model->uncarried, rule_rows[i].name);
        }
    }
}

/* A rule may read any analysis, so none judges if one of those lacks the earlier part. */
static bool lacks_earlier_part(const struct rule_row *row, const struct model *model)
{
    VEC_EACH(name, model->uncarried)
        if (*name == row->name || !rows_find(*name))
            return true;
    return false;
}

void rules_apply(const struct rule_tallies *tallies, const struct model *model,
                 struct verdict *verdict)
{
    unsigned unmet = needs_unmet(model);

    for (size_t i = 0; i < PROCESS_RULES; i++) {
        const struct rule *rule = rule_table[i];
        const struct rule_row *row = verdict->applying = &rule_rows[i];

        if (!(row->needs & unmet) && !lacks_earlier_part(row, model))
            rule->apply(verdict, model, tallies->of_rule[i]);
        else if (rule->hint)
            rule->hint(verdict, model, tallies->of_rule[i]);
    }

    /* A run without the pool would also have taken the time that the pool saved. */
    verdict_close(verdict, replay_wall_ns(model->replay) +
                               allocator_pool_summary(&model->allocator).saved_ns);
    verdict_lead_with_steps(verdict, model);
}

/* What a rule finds in part of a trace stands, but the rest could have held more. */
const char *rules_why_blind(const char *name, const struct model *model)
{
    const struct rule_row *row = rows_find(name);
    const char *why = lacks_earlier_part(row, model)
                          ? "has only its latest events for that rule"
                          : needs_why_unmet(model, row->needs | row->partly_needs);

    return why ? why : needs_why_partial(model);
}
