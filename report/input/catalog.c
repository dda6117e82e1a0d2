#include "report/input/catalog.h"

#include "common/trace/codec.h"
#include "common/trace/schema.h"

#include <stdlib.h>
#include <string.h>

size_t catalog_frames(const struct record *stack, struct raw_frame frames[TRACE_MAX_DEPTH])
{
    const uint8_t *in = stack->data, *end = in ? in + stack->size : NULL;
    size_t depth = 0;

    for (; in != end; depth++) {
        if (depth == TRACE_MAX_DEPTH)
            return SIZE_MAX;
        in = codec_get_number(in, end, &frames[depth].module);
        in = in ? codec_get_number(in, end, &frames[depth].offset) : NULL;
        if (!in)
            return SIZE_MAX;
    }
    return depth;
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
    struct raw_frame frames[TRACE_MAX_DEPTH];

    if (record->id != catalog->by_type[record->type].count + 1 || record->id >= TRACE_MAX_IDS)
        return "a definition is out of order";
    if (record->type == RECORD_STACK && catalog_frames(record, frames) > TRACE_MAX_DEPTH)
        return "a stack is malformed, or deeper than 256 frames";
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
