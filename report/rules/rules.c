#include "report/rules/rules.h"

#include "report/rules/rule.h"

#define RULE(name) extern const struct rule name##_rule;
#include "report/rules/rules.def"
#undef RULE

static const struct rule *const rule_table[RULE_COUNT] = {
#define RULE(name) &name##_rule,
#include "report/rules/rules.def"
#undef RULE
};

static const struct rule *find(const char *name)
{
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (strcmp(rule_table[i]->name, name) == 0)
            return rule_table[i];
    return NULL;
}

const char *rules_name(size_t index)
{
    return rule_table[index]->name;
}

bool rules_has(const char *name)
{
    return find(name);
}

void rules_begin(struct rule_tallies *tallies, struct arena *arena)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        tallies->of_rule[i] =
            rule_table[i]->observe ? arena_alloc(arena, rule_table[i]->tally_size) : NULL;
        tallies->types |= rule_table[i]->types;
    }
}

void rules_observe(struct rule_tallies *tallies, const struct model *model,
                   const struct event *event)
{
    uint64_t type = ON(event->type);

    if (!(tallies->types & type))
        return;
#pragma GCC unroll 64
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (rule_table[i]->types & type)
            rule_table[i]->observe(tallies->of_rule[i], model, event);
}

void rules_carry(struct rule_tallies *tallies, struct model *model, struct carry *carry)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = rule_table[i];

        if (rule->carry &&
            carry_section(carry, arena_format(&carry->scratch, "rule %s", rule->name))) {
            rule->carry(carry, tallies->of_rule[i]);
            carry_close(carry);
        } else if (carry->is_loading && (rule->types & model->replay->types_seen)) {
            VEC_PUSH(carry->arena, model->uncarried, rule->name);
        }
    }
}

/* A rule may read any analysis, so none judges if one of those lacks the earlier part. */
static bool lacks_earlier_part(const struct rule *rule, const struct model *model)
{
    VEC_EACH(name, model->uncarried)
        if (*name == rule->name || !find(*name))
            return true;
    return false;
}

static const char *own_objection(const struct rule *rule, const struct model *model)
{
    if (lacks_earlier_part(rule, model))
        return "has only its latest events for that rule";
    return rule->can_judge ? rule->can_judge(model) : NULL;
}

void rules_apply(const struct rule_tallies *tallies, const struct model *model,
                 struct verdict *verdict)
{
    for (size_t i = 0; i < RULE_COUNT; i++) {
        const struct rule *rule = rule_table[i];

        if (!own_objection(rule, model))
            rule->apply(verdict, model, tallies->of_rule[i]);
        else if (rule->hint)
            rule->hint(verdict, model, tallies->of_rule[i]);
    }

    /* A run without the pool would also have taken the time that the pool saved. */
    verdict_close(verdict, replay_wall_ns(model->replay) +
                               allocator_pool_summary(&model->allocator).saved_ns);
}

/* What a rule finds in part of a trace stands, but the rest could have held more. */
const char *rules_why_blind(const char *name, const struct model *model)
{
    const struct rule *rule = find(name);
    const char *objection = rule ? own_objection(rule, model) : NULL;

    return objection ? objection : rule_needs_whole_trace(model);
}
