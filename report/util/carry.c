#include "report/util/carry.h"

#include "common/trace/codec.h"
#include "common/trace/schema.h"

#include <assert.h>
#include <stdlib.h>

enum item_kind { ITEM_NUMBER, ITEM_TEXT, ITEM_GROUP, ITEM_ELEMENT, ITEM_KINDS };

struct item_name {
    const char *text;
    size_t size;
};

/* `value` is a number, or else the size of the contents. */
struct carried_item {
    enum item_kind kind;
    struct item_name name; /* an element has none, and `size` is its index */
    uint64_t value;
    size_t contents, end;
};

struct anchors {
    VEC(void *) objects;
    struct map numbers;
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
        carry->fault = "its digest is malformed, or from a newer cuprof";
    return !carry->fault;
}

/* Of "&used->bytes, &used->frees", the first is "bytes". */
static struct item_name name_in(const char *expression)
{
    const char *end = expression + strcspn(expression, ",");
    const char *arrow = memchr(expression, '>', (size_t)(end - expression));
    const char *start = arrow ? arrow + 1 : expression + strspn(expression, " &*");

    return (struct item_name){start, (size_t)(end - start)};
}

static void put_bytes(struct carry *carry, const void *bytes, size_t size)
{
    if (carry->size + size > carry->capacity) {
        carry->capacity = 2 * (carry->size + size);
        carry->bytes = checked_realloc(carry->bytes, carry->capacity, 1);
    }
    memcpy(carry->bytes + carry->size, bytes, size);
    carry->size += size;
}

static void put_number(struct carry *carry, uint64_t value)
{
    uint8_t wire[CODEC_MAX_NUMBER];

    put_bytes(carry, wire, (size_t)(codec_put_number(wire, value) - wire));
}

static void put_head(struct carry *carry, enum item_kind kind, struct item_name name)
{
    put_number(carry, name.size * ITEM_KINDS + kind);
    if (kind != ITEM_ELEMENT)
        put_bytes(carry, name.text, name.size);
}

static void push(struct carry *carry, struct carry_group group)
{
    assert(carry->depth < CARRY_MAX_DEPTH);
    carry->open[carry->depth++] = group;
}

static void put_group(struct carry *carry, enum item_kind kind, struct item_name name)
{
    size_t start = carry->size;

    put_head(carry, kind, name);
    put_bytes(carry, &(uint32_t){0}, sizeof(uint32_t));
    push(carry, (struct carry_group){start, carry->size, kind == ITEM_ELEMENT});
}

/* Reads the head of the next item in the open group, if there is one. */
static bool peek(struct carry *carry, struct carried_item *item)
{
    size_t edge = carry->depth ? carry->open[carry->depth - 1].edge : carry->size;
    uint64_t head = 0;
    uint32_t size;

    if (carry->fault || carry->at == edge)
        return false;

    const uint8_t *end = carry->bytes + edge;
    const uint8_t *in = codec_get_number(carry->bytes + carry->at, end, &head);

    *item = (struct carried_item){head % ITEM_KINDS, {(const char *)in, head / ITEM_KINDS}};
    if (in && item->kind != ITEM_ELEMENT)
        in = item->name.size <= (size_t)(end - in) ? in + item->name.size : NULL;
    if (in && item->kind <= ITEM_TEXT) {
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

static bool take(struct carry *carry, enum item_kind kind, struct item_name name,
                 struct carried_item *item)
{
    if (!peek(carry, item) || item->kind != kind || item->name.size != name.size ||
        memcmp(item->name.text, name.text, name.size) != 0)
        return false;
    carry->at = item->contents;
    return true;
}

bool carry_section(struct carry *carry, const char *name)
{
    struct carried_item item;

    if (!carry->is_loading) {
        put_group(carry, ITEM_GROUP, name_in(name));
        return true;
    }
    for (carry->at = 0; peek(carry, &item); carry->at = item.end) {
        if (take(carry, ITEM_GROUP, name_in(name), &item)) {
            push(carry, (struct carry_group){.edge = item.end});
            return true;
        }
    }
    return false;
}

void carry_open(struct carry *carry, const char *name)
{
    struct carried_item item;

    if (carry->is_loading)
        push(carry, (struct carry_group){.edge = take(carry, ITEM_GROUP, name_in(name), &item)
                                                     ? item.end
                                                     : carry->at});
    else
        put_group(carry, ITEM_GROUP, name_in(name));
}

/* An empty group is left out, but that a section or an element exists says something. */
void carry_close(struct carry *carry)
{
    const struct carry_group *group = &carry->open[--carry->depth];

    if (carry->is_loading) {
        carry_check(carry, carry->at == group->edge);
        carry->at = group->edge;
    } else if (carry->size == group->edge && carry->depth && !group->is_element) {
        carry->size = group->start;
    } else {
        uint32_t size = (uint32_t)(carry->size - group->edge);

        carry_check(carry, size == carry->size - group->edge);
        memcpy(carry->bytes + group->edge - sizeof size, &size, sizeof size);
    }
}

bool carry_next(struct carry *carry, size_t *index, size_t count, size_t limit, const void *present)
{
    void *const *pointers = present;
    struct carried_item item;

    if (carry->open[carry->depth - 1].is_element)
        carry_close(carry);
    if (!carry->is_loading) {
        while (*index < count && pointers && !pointers[*index])
            ++*index;
        if (*index < count) {
            put_group(carry, ITEM_ELEMENT, (struct item_name){.size = *index});
            return true;
        }
    } else if (peek(carry, &item) && item.kind == ITEM_ELEMENT && item.name.size >= *index &&
               item.name.size < limit) {
        *index = item.name.size;
        carry->at = item.contents;
        push(carry, (struct carry_group){.edge = item.end, .is_element = true});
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

void carry_number(struct carry *carry, const char *name, uint64_t *value)
{
    struct carried_item item;

    if (carry->is_loading) {
        *value = take(carry, ITEM_NUMBER, name_in(name), &item) ? item.value : 0;
    } else if (*value) {
        put_head(carry, ITEM_NUMBER, name_in(name));
        put_number(carry, *value);
    }
}

void carry_numbers(struct carry *carry, const char *names, uint64_t *const *values)
{
    for (; names; names = strchr(names, ',')) {
        names += *names == ',';
        carry_number(carry, names, *values++);
    }
}

uint64_t carry_below(struct carry *carry, const char *name, uint64_t value, uint64_t limit)
{
    carry_number(carry, name, &value);
    return carry_check(carry, value < limit) ? value : 0;
}

const char *carry_text(struct carry *carry, const char *name, const char *text)
{
    struct carried_item item;

    if (carry->is_loading) {
        if (!take(carry, ITEM_TEXT, name_in(name), &item))
            return NULL;
        carry->at = item.end;
        return arena_text(carry->arena, (const char *)carry->bytes + item.contents, item.value);
    }
    if (text) {
        put_head(carry, ITEM_TEXT, name_in(name));
        put_number(carry, strlen(text));
        put_bytes(carry, text, strlen(text));
    }
    return text;
}

void carry_record(struct carry *carry, const char *name, enum record_type type, void *fields,
                  size_t size)
{
    struct record record = {type};

    memcpy(record.field, fields, size);
    carry_open(carry, name);
    for (size_t i = 0; i < size / sizeof *record.field; i++)
        carry_number(carry, record_schemas[type].fields[i].name, &record.field[i]);
    carry_close(carry);
    if (carry_check(carry, schema_accepts(&record)))
        memcpy(fields, record.field, size);
}

static struct anchors *anchors_of(struct carry *carry, const char *kind)
{
    void **slot = map_text_slot(&carry->kinds, &carry->scratch, kind);

    return *slot ? *slot : (*slot = ARENA_NEW(&carry->scratch, struct anchors));
}

void carry_anchor(struct carry *carry, const char *kind, const void *object)
{
    struct anchors *anchors = anchors_of(carry, kind);

    VEC_PUSH(&carry->scratch, anchors->objects, (void *)object);
    if (!carry->is_loading)
        *map_slot(&anchors->numbers, &carry->scratch, (const void *)&object, sizeof object) =
            (void *)(uintptr_t)anchors->objects.count;
}

void *carry_link(struct carry *carry, const char *kind, const char *name, const void *object)
{
    struct anchors *anchors = anchors_of(carry, kind);
    uint64_t number = (uintptr_t)map_find(&anchors->numbers, (const void *)&object, sizeof object);

    carry_check(carry, carry->is_loading || number || !object);
    number = carry_below(carry, name, number, anchors->objects.count + 1);
    return number ? anchors->objects.at[number - 1] : NULL;
}
