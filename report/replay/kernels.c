#include "report/replay/kernels.h"

#include "report/symbols/names.h"
#include "report/util/hashing.h"

#include "report/symbols/kernel_names.h"
#include "report/symbols/kernel_owners.h"
#include <ctype.h>
#include <inttypes.h>

static struct kernel *kernel_of(struct kernels *kernels, const char *symbol)
{
    struct arena *arena = kernels->catalog->arena;
    void **slot = map_text_slot(&kernels->by_symbol, arena, symbol);

    if (!*slot) {
        struct kernel *kernel = *slot = ARENA_NEW(arena, struct kernel);

        kernel->symbol = symbol;
        kernel->name = names_demangle(arena, symbol);
        kernel->short_name = kernel_names_shorten(arena, kernel->name);
        kernel->communicates = kernel_owners_communicates(kernel->name);
        kernel->index = kernels->list.count;
        VEC_PUSH(arena, kernels->list, kernel);
    }
    return *slot;
}

const struct kernel *kernels_find(struct kernels *kernels, uint64_t name)
{
    return kernel_of(kernels, catalog_string_or(kernels->catalog, name, "(unnamed)"));
}

/* Kokkos labels a kernel that has no label with its functor's mangled type. */
static const char *label_of(struct kernels *kernels, const struct record_shape *record)
{
    struct arena *arena = kernels->catalog->arena;
    const char *label = catalog_string(kernels->catalog, record->label);
    const char *type = label && (isdigit((unsigned char)*label) || *label == 'N' || *label == 'Z')
                           ? names_demangle(arena, arena_format(arena, "_ZTS%.*s",
                                                                (int)strcspn(label, "/"), label))
                           : "_";

    return *type == '_' ? label
                        : kernel_names_shorten(arena, kernels_find(kernels, record->name)->name);
}

static void share_label(struct arena *arena, struct kernel *kernel, const char *label)
{
    size_t same = 0;

    while (kernel->label && label[same] && label[same] == kernel->label[same])
        same++;
    if (!kernel->label)
        kernel->label = label;
    else if (label[same] || kernel->label[same])
        kernel->label = arena_format(arena, "%.*s*", (int)same, label);
}

/* A trace may define one shape under several ids. */
static struct shape *shape_of(struct kernels *kernels, const struct record_shape *record)
{
    const struct kernel *kernel = kernels_find(kernels, record->name);
    struct arena *arena = kernels->catalog->arena;
    const char *label = catalog_string(kernels->catalog, record->label);
    struct record_shape key = *record;

    key.id = 0;
    key.name = kernel->index;
    key.label = label ? XXH3_64bits(label, strlen(label)) : 0;

    void **slot = map_slot(&kernels->shapes, arena, &key, sizeof key);

    if (!*slot) {
        struct shape *shape = *slot = ARENA_NEW(arena, struct shape);

        *shape =
            (struct shape){kernel, record, label_of(kernels, record), kernels->shape_list.count};
        VEC_PUSH(arena, kernels->shape_list, shape);
        if (shape->label)
            share_label(arena, (struct kernel *)kernel, shape->label);
    }
    return *slot;
}

/* An id that is not defined counts as 0. */
static COLD const struct shape *first_use(struct kernels *kernels, uint64_t id)
{
    const struct record_shape *record = &catalog_get(kernels->catalog, RECORD_SHAPE, id)->shape;

    while (kernels->by_id.count <= record->id)
        VEC_PUSH(kernels->catalog->arena, kernels->by_id, NULL);
    if (!kernels->by_id.at[record->id])
        kernels->by_id.at[record->id] = shape_of(kernels, record);
    return kernels->by_id.at[record->id];
}

const struct shape *kernels_shape(struct kernels *kernels, uint64_t id)
{
    return id < kernels->by_id.count && kernels->by_id.at[id] ? kernels->by_id.at[id]
                                                              : first_use(kernels, id);
}

void kernels_carry(struct carry *carry, struct kernels *kernels)
{
    CARRY_LIST(carry, totals.kernels, index, kernels->list.count, kernels->list.count + 1, NULL) {
        const char *symbol = carry->is_loading ? NULL : kernels->list.at[index]->symbol;

        if (!CARRY(carry, kernel, .symbol = &symbol))
            continue;

        struct kernel *kernel = kernel_of(kernels, symbol);

        carry_anchor(carry, kernel);
        CARRY(carry, kernel, .line = &kernel->line);
    }
    CARRY_EACH(carry, totals.shapes, kernels->shape_list, index) {
        uint64_t id = carry->is_loading ? 0 : kernels->shape_list.at[index]->record->id;

        CARRY(carry, shape, .id = &id);
        kernels_shape(kernels, id);
    }
}

void kernels_note_line(const struct kernel *kernel, const struct line *line)
{
    ((struct kernel *)kernel)->line = line;
}

static const char *best_name(struct arena *arena, const struct kernel *kernel)
{
    enum { SHORTEST_SHARED = 8 };
    const char *routine = kernel_names_routine(arena, kernel->name);
    const struct frame *frame = kernel->line ? kernel->line->location.frame : NULL;

    if (kernel->label && (strlen(kernel->label) > SHORTEST_SHARED || !strchr(kernel->label, '*')))
        return kernel->label;
    if (routine && frame && frame->line)
        return arena_format(arena, "%s:%" PRIu32, routine, frame->line);
    return kernel_names_shorten(arena, kernel->name);
}

void kernels_name_apart(struct kernels *kernels)
{
    struct arena scratch = {0};
    struct map taken = {0};

    VEC_EACH(each, kernels->list) {
        struct kernel *kernel = (struct kernel *)*each;
        const char *best = best_name(&scratch, kernel), *name = best;
        const struct kernel *twin = *map_text_slot(&taken, &scratch, best);
        const char *word =
            twin ? kernel_names_difference(&scratch, kernel->name, twin->name) : NULL;

        if (word)
            name = arena_format(&scratch, "%s (%s)", best, word);
        if (*map_text_slot(&taken, &scratch, name))
            name = arena_format(&scratch, "%s #%zu", best, kernel->index + 1);
        *map_text_slot(&taken, &scratch, name) = kernel;
        if (strcmp(name, kernel->short_name) != 0)
            kernel->short_name = arena_text(kernels->catalog->arena, name, strlen(name));
    }
    arena_free(&scratch);
}
