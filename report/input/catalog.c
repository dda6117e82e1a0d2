#include "report/input/catalog.h"

#include "common/trace/codec.h"
#include "common/trace/schema.h"

#include <stdlib.h>
#include <string.h>

size_t catalog_frames(const struct stack_definition *stack, uint64_t frames[TRACE_MAX_DEPTH])
{
    size_t depth = 0;

    for (const uint8_t *in = stack->frames, *end = in + stack->size; in && in != end;)
        in = codec_get_number(in, end, &frames[depth++]);
    return depth;
}

static uint64_t frame_index(struct catalog *catalog, struct raw_frame frame)
{
    void **slot = map_slot(&catalog->frame_numbers, catalog->arena, &frame, sizeof frame);

    if (!*slot) {
        VEC_PUSH(catalog->arena, catalog->frames, frame);
        *slot = (void *)(uintptr_t)catalog->frames.count;
    }
    return (uintptr_t)*slot - 1;
}

static const char *define_stack(struct catalog *catalog, const struct record *record)
{
    const uint8_t *in = record->data, *end = in ? in + record->size : NULL;
    uint8_t frames[TRACE_MAX_DEPTH * CODEC_MAX_NUMBER], *out = frames;

    for (size_t depth = 0; in != end; depth++) {
        struct raw_frame frame;

        in = codec_get_number(in, end, &frame.module);
        in = in ? codec_get_number(in, end, &frame.offset) : NULL;
        if (!in || depth == TRACE_MAX_DEPTH)
            return "a stack is malformed, or deeper than 256 frames";
        out = codec_put_number(out, frame_index(catalog, frame));
    }

    size_t size = (size_t)(out - frames), index = catalog->stacks.count;
    struct stack_definition *stack = SIDE_ENTRY_OF_SIZE(
        catalog->arena, catalog->stacks, index, offsetof(struct stack_definition, frames) + size);

    stack->size = (uint16_t)size;
    memcpy(stack->frames, frames, size);
    return NULL;
}

static bool is_nested_sanely(const struct catalog *catalog, const struct record_scope *path)
{
    size_t depth = 0;

    if (path->parent >= path->id)
        return false;
    for (uint64_t id = path->parent; id && depth < TRACE_MAX_DEPTH; depth++)
        id = catalog_get(catalog, RECORD_SCOPE, id)->scope.parent;
    return depth < TRACE_MAX_DEPTH;
}

static const char *define(struct catalog *catalog, const struct record *record)
{
    bool is_stack = record->type == RECORD_STACK;
    size_t count = is_stack ? catalog->stacks.count : catalog->by_type[record->type].count;

    if (record->id != count + 1 || record->id >= TRACE_MAX_IDS)
        return "a definition is out of order";
    if (is_stack)
        return define_stack(catalog, record);
    if (record->type == RECORD_SCOPE && !is_nested_sanely(catalog, &record->scope))
        return "ranges are nested in a loop, or deeper than 256";
    if (record->type == RECORD_QUEUE && record->queue.device >= TRACE_MAX_DEVICES)
        return "a device number is past 255";

    struct definition *definition = ARENA_NEW(catalog->arena, struct definition);

    definition->record = *record;
    definition->record.data = arena_text(catalog->arena, record->data, record->size);
    VEC_PUSH(catalog->arena, catalog->by_type[record->type], definition);
    return NULL;
}

static const char *add_symbol(struct catalog *catalog, const struct record_symbol *symbol)
{
    struct raw_frame key = {symbol->module, symbol->offset};
    void **slot = map_slot(&catalog->symbols, catalog->arena, &key, sizeof key);

    if (!*slot) {
        *slot = ARENA_NEW(catalog->arena, struct packed_symbols);
        VEC_PUSH(catalog->arena, catalog->symbol_list, *slot);
    }

    struct packed_symbols *packed = *slot;

    if (packed->frames.count == TRACE_MAX_DEPTH)
        return "one address has more than 256 inlined frames";
    VEC_PUSH(catalog->arena, packed->frames, *symbol);
    return NULL;
}

static const char *add_digest(struct catalog *catalog, const struct record_digest *digest)
{
    if (catalog->digest.until || catalog->by_type[RECORD_STRING].count || !digest->until ||
        digest->until > TRACE_MAX_AMOUNT)
        return "a digest is out of place";
    catalog->digest = *digest;
    catalog->state = checked_realloc(NULL, 1, 1);
    return NULL;
}

static const char *add_state(struct catalog *catalog, const struct record *record)
{
    if (!catalog->state || record->state.offset != catalog->state_size)
        return "a digest is out of place";
    catalog->state = checked_realloc(catalog->state, catalog->state_size + record->size, 1);
    memcpy(catalog->state + catalog->state_size, record->data, record->size);
    catalog->state_size += record->size;
    return NULL;
}

void catalog_drop_state(struct catalog *catalog)
{
    free(catalog->state);
    catalog->state = NULL;
}

const char *catalog_add(struct catalog *catalog, const struct record *record)
{
    if (record->type < RECORD_ID_TYPES && record_schemas[record->type].name)
        return define(catalog, record);
    if (record->type == RECORD_SYMBOL)
        return add_symbol(catalog, &record->symbol);
    if (record->type == RECORD_VARIABLE)
        VEC_PUSH(catalog->arena, catalog->variables, record->variable);
    if (record->type == RECORD_DIGEST)
        return add_digest(catalog, &record->digest);
    if (record->type == RECORD_STATE)
        return add_state(catalog, record);
    if (record->type != RECORD_DEVICE)
        return NULL;
    if (record->device.ordinal >= TRACE_MAX_DEVICES || catalog->devices.count == TRACE_MAX_DEVICES)
        return "a device number is past 255";
    VEC_PUSH(catalog->arena, catalog->devices, record->device);
    return NULL;
}

const struct record_device *catalog_device(const struct catalog *catalog, uint64_t ordinal)
{
    VEC_EACH(device, catalog->devices)
        if (device->ordinal == ordinal)
            return device;
    return &catalog->nothing.record.device;
}

const char *catalog_variable(const struct catalog *catalog, const char *name)
{
    const char *value = NULL;

    VEC_EACH(variable, catalog->variables)
        if (strcmp(catalog_string_or(catalog, variable->name, ""), name) == 0)
            value = catalog_string(catalog, variable->value);
    return value;
}
