#include "report/replay/scopes.h"

#include "report/util/hashing.h"

enum { LONGEST_LABEL = 1000 };

/* A trace may define one scope under several ids. */
static struct scope *scope_of(struct scopes *scopes, const struct scope *parent, const char *name)
{
    struct arena *arena = scopes->catalog->arena;
    const uint64_t key[] = {(uintptr_t)parent, XXH3_64bits(name, strlen(name))};
    void **slot = map_slot(&scopes->by_name, arena, key, sizeof key);

    if (!*slot) {
        struct scope *scope = *slot = ARENA_NEW(arena, struct scope);

        *scope = (struct scope){name, parent, scopes->list.count, name};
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

const struct scope *scopes_find(struct scopes *scopes, uint64_t id)
{
    struct definition *chain[TRACE_MAX_DEPTH + 1], *definition;
    size_t count = 0;

    while ((definition = catalog_find(scopes->catalog, RECORD_SCOPE, id)) && !definition->derived) {
        chain[count++] = definition;
        id = definition->record.scope.parent;
    }

    const struct scope *scope = definition ? definition->derived : NULL;

    while (count--)
        scope = chain[count]->derived = scope_of(
            scopes, scope,
            catalog_string_or(scopes->catalog, chain[count]->record.scope.name, "(unnamed)"));
    return scope;
}

/* A started range is known by its token, and a pushed one by its thread. */
bool scopes_is_end_of(const struct record_range *end, const struct record_range *begin)
{
    return end->scope == begin->scope && end->token == begin->token &&
           (end->token || end->thread == begin->thread);
}
