#include "report/rules/rows.h"

#include "report/rules/needs.h"

#include <string.h>

const struct rule_row rule_rows[RULE_COUNT] = {
#define RULE(id, name, ...) {name, id##_rule_id, false, __VA_ARGS__},
#define JOB_RULE(id, name, ...) {name, id##_rule_id, true, __VA_ARGS__},
#include "report/rules/rules.def"
#undef JOB_RULE
#undef RULE
};

const struct rule_row *rows_find(const char *name)
{
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (strcmp(rule_rows[i].name, name) == 0)
            return &rule_rows[i];
    return NULL;
}
