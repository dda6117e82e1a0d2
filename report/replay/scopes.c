#include "report/replay/scopes.h"

#include "common/trace/numbered.h"
#include "report/symbols/xla.h"
#include "report/util/hashing.h"

enum { LONGEST_LABEL = 1000 };

struct name_family {
    const char *pattern;
    size_t members;
};

/* The process writes the pattern itself once it has stopped telling a family's names apart. */
static void count_name(struct scopes *scopes, struct definition *name)
{
    struct arena *arena = scopes->catalog->arena;
    char pattern[NUMBERED_PATTERN_SIZE];
    bool has_digits = numbered_pattern(name->record.data, pattern);

    if (!strchr(pattern, '#'))
        return;

    void **slot = map_text_slot(&scopes->families, arena, pattern);

    if (!*slot) {
        struct name_family *added = *slot = ARENA_NEW(arena, struct name_family);

        added->pattern = arena_format(arena, "%s", pattern);
    }

    struct name_family *family = name->derived = *slot;

    family->members += has_digits ? 1 : NUMBERED_MOST_NAMES + 1;
}

static const char *name_of(struct scopes *scopes, uint64_t id)
{
    const struct catalog *catalog = scopes->catalog;
    struct definition *name;

    while (scopes->counted < catalog->by_type[RECORD_SCOPE].count) {
        name = catalog_find(catalog, RECORD_STRING,
                            catalog_get(catalog, RECORD_SCOPE, ++scopes->counted)->scope.name);
        if (name && !name->derived)
            count_name(scopes, name);
    }
    name = catalog_find(catalog, RECORD_STRING, id);

    const struct name_family *family = name ? name->derived : NULL;

    return family && family->members > NUMBERED_MOST_NAMES
               ? family->pattern
               : catalog_string_or(catalog, id, "(unnamed)");
}

/* A trace may define one scope under several ids. */
static struct scope *scope_of(struct scopes *scopes, const struct scope *parent, const char *name)
{
    struct arena *arena = scopes->catalog->arena;
    const uint64_t key[] = {(uintptr_t)parent, XXH3_64bits(name, strlen(name))};
    void **slot = map_slot(&scopes->by_name, arena, key, sizeof key);

    if (!*slot) {
        struct scope *scope = *slot = ARENA_NEW(arena, struct scope);

        *scope = (struct scope){name, parent, scopes->list.count, name};
        scope->is_compilers = (parent && parent->is_compilers) || xla_range_of(name) == XLA_COMPILE;
        if (parent)
            scope->label = arena_format(arena, "%.*s > %.*s", LONGEST_LABEL, parent->label,
                                        LONGEST_LABEL, name);
        VEC_PUSH(arena, scopes->list, scope);
    }
    return *slot;
}

const struct scope *scopes_inside(struct scopes *scopes, const struct scope *parent,
                                  const char *name)
{
    return scope_of(scopes, parent, name);
}

static COLD const struct scope *first_use(struct scopes *scopes, uint64_t id)
{
    struct definition *chain[TRACE_MAX_DEPTH + 1], *definition;
    size_t count = 0;

    while ((definition = catalog_find(scopes->catalog, RECORD_SCOPE, id)) && !definition->derived) {
        chain[count++] = definition;
        id = definition->record.scope.parent;
    }

    const struct scope *scope = definition ? definition->derived : NULL;

    while (count--)
        scope = chain[count]->derived =
            scope_of(scopes, scope, name_of(scopes, chain[count]->record.scope.name));
    return scope;
}

const struct scope *scopes_find(struct scopes *scopes, uint64_t id)
{
    const struct definition *definition = catalog_find(scopes->catalog, RECORD_SCOPE, id);

    if (!definition)
        return NULL;
    return definition->derived ? definition->derived : first_use(scopes, id);
}

/* A started range is known by its token, and a pushed one by its thread. */
bool scopes_is_end_of(const struct record_range *end, const struct record_range *begin)
{
    return end->scope == begin->scope && end->token == begin->token &&
           (end->token || end->thread == begin->thread);
}

void scopes_carry(struct carry *carry, struct scopes *scopes)
{
    CARRY_LIST(carry, totals.scopes, index, scopes->list.count, scopes->list.count + 1, NULL) {
        struct scope *scope = &(struct scope){0};

        if (!carry->is_loading)
            *scope = *scopes->list.at[index];
        if (CARRY(carry, scope, .parent = &scope->parent, .name = &scope->name))
            carry_anchor(carry, scope_of(scopes, scope->parent, scope->name));
    }
}
