#include "report/util/carry.h"

#include "common/trace/codec.h"
#include "common/trace/schema.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum item_kind { ITEM_NUMBER, ITEM_BYTES, ITEM_GROUP, ITEM_ELEMENT, ITEM_KINDS };

struct carried_item {
    enum item_kind kind;
    uint64_t place; /* a field's in its record, from 1, or an element's index */
    uint64_t value; /* a number, or else the size of the contents */
    size_t contents, end;
};

/* A link is the index of an element, plus 1. */
struct anchors {
    struct map links; /* when saving: by an object's address, unless it is indexed */
    bool are_indexed;
    size_t index_offset;
    SIDE_TABLE(const void *) objects; /* when loading */
};

void carry_end(struct carry *carry)
{
    if (!carry->is_loading)
        free(carry->bytes);
    arena_free(&carry->scratch);
}

bool carry_check(struct carry *carry, bool holds)
{
    if (!holds && !carry->fault)
        carry->fault = "its digest is malformed";
    return !carry->fault;
}

static struct carry_group *innermost(struct carry *carry)
{
    return &carry->open[carry->depth];
}

static size_t place_of(struct carry *carry, size_t field)
{
    size_t record = innermost(carry)->record;

    assert(field > record && field - record <= state_schema[record].fields);
    return field - record;
}

static struct carry_group *push(struct carry *carry, size_t record, bool is_element)
{
    assert(carry->depth + 1 < CARRY_MAX_DEPTH);

    struct carry_group *group = &carry->open[++carry->depth];

    group->record = record;
    group->is_element = is_element;
    return group;
}

static void append(struct carry *carry, const void *bytes, size_t size)
{
    if (carry->size + size > carry->capacity) {
        carry->capacity = 2 * (carry->size + size);
        carry->bytes = checked_realloc(carry->bytes, carry->capacity, 1);
    }
    memcpy(carry->bytes + carry->size, bytes, size);
    carry->size += size;
}

static void append_number(struct carry *carry, uint64_t value)
{
    uint8_t wire[CODEC_MAX_NUMBER];

    append(carry, wire, (size_t)(codec_put_number(wire, value) - wire));
}

static void put_group(struct carry *carry, enum item_kind kind, size_t place, size_t record)
{
    struct carry_group *group = push(carry, record, kind == ITEM_ELEMENT);

    group->start = carry->size;
    append_number(carry, place * ITEM_KINDS + kind);
    append(carry, &(uint32_t){0}, sizeof(uint32_t));
    group->contents = carry->size;
}

void carry_put_element(struct carry *carry, size_t index)
{
    put_group(carry, ITEM_ELEMENT, index, innermost(carry)->record);
    innermost(carry)->index = index;
}

void carry_put_number(struct carry *carry, size_t field, uint64_t value)
{
    size_t place = place_of(carry, field);

    if (value) {
        append_number(carry, place * ITEM_KINDS + ITEM_NUMBER);
        append_number(carry, value);
    }
}

void carry_put_bytes(struct carry *carry, size_t field, const void *bytes, size_t size)
{
    append_number(carry, place_of(carry, field) * ITEM_KINDS + ITEM_BYTES);
    append_number(carry, size);
    append(carry, bytes, size);
}

/* Reads the head of an item of the open group, unless `at` is the group's end. */
static bool read_item(struct carry *carry, size_t at, struct carried_item *item)
{
    uint64_t head = 0;
    uint32_t size;

    if (carry->fault || at == innermost(carry)->end)
        return false;

    const uint8_t *end = carry->bytes + innermost(carry)->end;
    const uint8_t *in = codec_get_number(carry->bytes + at, end, &head);

    *item = (struct carried_item){head % ITEM_KINDS, head / ITEM_KINDS};
    if (in && item->kind <= ITEM_BYTES) {
        in = codec_get_number(in, end, &item->value);
    } else if (in && (size_t)(end - in) >= sizeof size) {
        memcpy(&size, in, sizeof size);
        item->value = size;
        in += sizeof size;
    } else {
        in = NULL;
    }
    if (!in || (item->kind != ITEM_NUMBER && item->value > (size_t)(end - in)))
        return carry_check(carry, false);
    item->contents = (size_t)(in - carry->bytes);
    item->end = item->contents + (item->kind == ITEM_NUMBER ? 0 : item->value);
    return true;
}

/* Those past the last that is declared are a later release's. */
static void find_fields(struct carry *carry)
{
    struct carry_group *group = innermost(carry);
    size_t fields = state_schema[group->record].fields;
    struct carried_item item;

    memset(group->items, 0, (fields + 1) * sizeof *group->items);
    for (; read_item(carry, group->next, &item); group->next = item.end)
        if (item.place <= fields && carry_check(carry, !group->items[item.place]))
            group->items[item.place] = group->next + 1;
}

static void enter(struct carry *carry, size_t record, const struct carried_item *item)
{
    struct carry_group *group = push(carry, record, item->kind == ITEM_ELEMENT);

    group->index = item->place;
    group->next = item->contents;
    group->end = item->end;
}

/* If the field is absent, the item is an empty one. */
static bool take(struct carry *carry, size_t field, enum item_kind kind, struct carried_item *item)
{
    size_t at = innermost(carry)->items[place_of(carry, field)];

    if (at && read_item(carry, at - 1, item) && carry_check(carry, item->kind == kind))
        return true;
    *item = (struct carried_item){kind};
    return false;
}

void carry_load(struct carry *carry, uint8_t *bytes, size_t size)
{
    carry->is_loading = true;
    carry->bytes = bytes;
    carry->size = innermost(carry)->end = size;
    find_fields(carry);
}

void carry_open(struct carry *carry, size_t field)
{
    const struct state_row *row = &state_schema[field];
    struct carried_item item;

    assert(row->kind == SAVED_PART || row->kind == SAVED_LIST);
    if (!carry->is_loading) {
        put_group(carry, ITEM_GROUP, place_of(carry, field), row->target);
        return;
    }
    take(carry, field, ITEM_GROUP, &item);
    enter(carry, row->target, &item);
    if (row->kind == SAVED_PART)
        find_fields(carry);
}

bool carry_section(struct carry *carry, const char *name)
{
    size_t field = state_field_named(SAVED(state), name, strlen(name));

    if (carry->is_loading && !take(carry, field, ITEM_GROUP, &(struct carried_item){0}))
        return false;
    carry_open(carry, field);
    return true;
}

/* An empty group is left out, but that a section or an element exists says something. */
void carry_close(struct carry *carry)
{
    const struct carry_group *group = &carry->open[carry->depth--];

    if (carry->is_loading)
        return;
    if (carry->size == group->contents && carry->depth && !group->is_element) {
        carry->size = group->start;
    } else {
        uint32_t size = (uint32_t)(carry->size - group->contents);

        carry_check(carry, size == carry->size - group->contents);
        memcpy(carry->bytes + group->contents - sizeof size, &size, sizeof size);
    }
}

bool carry_next(struct carry *carry, size_t *index, size_t count, size_t limit, const void *present)
{
    void *const *pointers = present;
    struct carried_item item;

    if (innermost(carry)->is_element)
        carry_close(carry);

    struct carry_group *list = innermost(carry);

    if (!carry->is_loading) {
        while (*index < count && pointers && !pointers[*index])
            ++*index;
        if (*index < count) {
            carry_put_element(carry, *index);
            return true;
        }
    } else if (read_item(carry, list->next, &item) &&
               carry_check(carry, item.kind == ITEM_ELEMENT && item.place >= *index &&
                                      item.place < limit)) {
        *index = item.place;
        list->next = item.end;
        enter(carry, list->record, &item);
        find_fields(carry);
        return true;
    }
    carry_close(carry);
    return false;
}

void *carry_slot(struct carry *carry, void *items, size_t *count, size_t *capacity, size_t index,
                 size_t size)
{
    char *at;

    memcpy(&at, items, sizeof at);
    if (index == *count) {
        at = vec_grow(carry->arena, at, (*count)++, capacity, size);
        memcpy(items, &at, sizeof at);
    }
    return at + index * size;
}

static uint64_t carry_number(struct carry *carry, size_t field, uint64_t value)
{
    struct carried_item item;

    if (carry->is_loading)
        return take(carry, field, ITEM_NUMBER, &item) ? item.value : 0;
    carry_put_number(carry, field, value);
    return value;
}

uint64_t carry_below(struct carry *carry, size_t field, uint64_t value, uint64_t limit)
{
    value = carry_number(carry, field, value);
    return carry_check(carry, value < limit) ? value : 0;
}

static void carry_real(struct carry *carry, size_t field, double *value)
{
    uint64_t bits;

    memcpy(&bits, value, sizeof bits);
    bits = carry_number(carry, field, bits);
    memcpy(value, &bits, sizeof bits);
    carry_check(carry, isfinite(*value));
}

static void carry_text(struct carry *carry, size_t field, const char **text)
{
    struct carried_item item;

    if (carry->is_loading)
        *text = take(carry, field, ITEM_BYTES, &item)
                    ? arena_text(carry->arena, (char *)carry->bytes + item.contents, item.value)
                    : NULL;
    else if (*text)
        carry_put_bytes(carry, field, *text, strlen(*text));
    carry_check(carry, *text || state_schema[field].kind == SAVED_TEXT_OR_NONE);
}

void carry_event(struct carry *carry, size_t field, void *fields, size_t size)
{
    struct record record = {(uint32_t)state_schema[field].target};
    struct carried_item item;

    if (!carry->is_loading) {
        uint8_t wire[CODEC_MAX_RECORD];

        memcpy(record.field, fields, size);
        carry_put_bytes(carry, field, wire, codec_encode(&record, wire));
    } else if (take(carry, field, ITEM_BYTES, &item)) {
        const uint8_t *in = carry->bytes + item.contents;

        if (carry_check(carry, codec_decode(&in, in + item.value, &record) == DECODE_OK &&
                                   record.type == state_schema[field].target &&
                                   schema_accepts(&record)))
            memcpy(fields, record.field, size);
    }
}

static struct anchors *anchors_of(struct carry *carry, size_t record)
{
    return SIDE_ENTRY(&carry->scratch, carry->anchors, record);
}

void carry_anchor(struct carry *carry, const void *object)
{
    struct anchors *anchors = anchors_of(carry, innermost(carry)->record);
    size_t index = innermost(carry)->index;

    if (carry->is_loading)
        *SIDE_ENTRY(&carry->scratch, anchors->objects, index) = object;
    else if (!anchors->are_indexed)
        *map_slot(&anchors->links, &carry->scratch, (const void *)&object, sizeof object) =
            (void *)(uintptr_t)(index + 1);
}

void carry_anchor_indexed(struct carry *carry, const void *object, const uint64_t *index)
{
    struct anchors *anchors = anchors_of(carry, innermost(carry)->record);

    anchors->are_indexed = true;
    anchors->index_offset = (size_t)((const char *)index - (const char *)object);
    carry_anchor(carry, object);
}

static uint64_t link_to(const struct anchors *anchors, const void *object)
{
    uint64_t index;

    if (!object || !anchors->are_indexed)
        return (uintptr_t)map_find(&anchors->links, (const void *)&object, sizeof object);
    memcpy(&index, (const char *)object + anchors->index_offset, sizeof index);
    return index + 1;
}

static void carry_link(struct carry *carry, size_t field, void *pointer)
{
    const struct anchors *anchors = anchors_of(carry, state_schema[field].target);
    const void *object;

    memcpy((void *)&object, pointer, sizeof object);

    uint64_t link = carry_number(carry, field, link_to(anchors, carry->is_loading ? NULL : object));

    if (carry->is_loading) {
        object = *SIDE_READ(anchors->objects, link - 1);
        memcpy(pointer, (const void *)&object, sizeof object);
    }
    carry_check(carry,
                link ? object != NULL : !object && state_schema[field].kind == SAVED_LINK_OR_NONE);
}

static void carry_field(struct carry *carry, size_t field, void *place)
{
    switch (state_schema[field].kind) {
    case SAVED_NUMBER:
        *(uint64_t *)place = carry_number(carry, field, *(uint64_t *)place);
        break;
    case SAVED_FLAG:
        *(bool *)place = carry_below(carry, field, *(bool *)place, 2);
        break;
    case SAVED_REAL:
        carry_real(carry, field, place);
        break;
    case SAVED_TEXT:
    case SAVED_TEXT_OR_NONE:
        carry_text(carry, field, place);
        break;
    default:
        carry_link(carry, field, place);
        break;
    }
}

bool carry_fields(struct carry *carry, size_t record, const void *bound)
{
    for (size_t i = 1; i <= state_schema[record].fields; i++) {
        void *place;

        memcpy(&place, (const char *)bound + i * sizeof place, sizeof place);
        if (place)
            carry_field(carry, record + i, place);
    }
    return !carry->fault;
}
