#include "report/replay/kernels.h"

#include "report/symbols/names.h"

static const struct kernel *kernel_of(struct kernels *kernels, const char *symbol)
{
    struct arena *arena = kernels->catalog->arena;
    void **slot = map_text_slot(&kernels->by_symbol, arena, symbol);

    if (!*slot) {
        struct kernel *kernel = *slot = ARENA_NEW(arena, struct kernel);

        kernel->symbol = symbol;
        kernel->name = names_demangle(arena, symbol);
        kernel->short_name = names_shorten(arena, kernel->name);
        kernel->index = kernels->list.count;
        VEC_PUSH(arena, kernels->list, kernel);
    }
    return *slot;
}

const struct kernel *kernels_find(struct kernels *kernels, uint64_t name)
{
    return kernel_of(kernels, catalog_string_or(kernels->catalog, name, "(unnamed)"));
}

/* A trace may define one shape under several ids. */
static struct shape *shape_of(struct kernels *kernels, const struct record_shape *record)
{
    const struct kernel *kernel = kernels_find(kernels, record->name);
    struct arena *arena = kernels->catalog->arena;
    struct record_shape key = *record;

    key.id = 0;
    key.name = kernel->index;

    void **slot = map_slot(&kernels->shapes, arena, &key, sizeof key);

    if (!*slot) {
        struct shape *shape = *slot = ARENA_NEW(arena, struct shape);

        *shape = (struct shape){kernel, record, kernels->shape_list.count};
        VEC_PUSH(arena, kernels->shape_list, shape);
    }
    return *slot;
}

const struct shape *kernels_shape(struct kernels *kernels, uint64_t id)
{
    struct definition *definition = catalog_find(kernels->catalog, RECORD_SHAPE, id);

    if (!definition)
        definition = &kernels->catalog->nothing;
    if (!definition->derived)
        definition->derived = shape_of(kernels, &definition->record.shape);
    return definition->derived;
}

void kernels_carry(struct carry *carry, struct kernels *kernels)
{
    CARRY_LIST(carry, "kernels", index, kernels->list.count, kernels->list.count + 1, NULL) {
        const char *symbol = carry->is_loading ? NULL : kernels->list.at[index]->symbol;

        if (CARRY_TEXT(carry, symbol))
            CARRY_ANCHOR(carry, kernel, kernel_of(kernels, symbol));
    }
    CARRY_EACH(carry, kernels->shape_list, index) {
        uint64_t id = carry->is_loading ? 0 : kernels->shape_list.at[index]->record->id;

        CARRY(carry, &id);
        kernels_shape(kernels, id);
    }
}
