#include "collector/stacks/layers.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/stacks/word_cache.h"
#include "common/util/heat.h"

#include <stdatomic.h>

enum { TABLE_BITS = 17, PROBES = 8, MOST_DEPTH = 24 };

/* Where an object was found. Addresses are used again, so this is checked before it is believed. */
struct known_object {
    uintptr_t object, type;
    uintptr_t holder; /* the object that has it as its child at `position`, or 0 */
    uint32_t position, layer;
    uint32_t caller;  /* of one with no holder: the layer that called it, or 0 */
    uint32_t reading; /* which reading of a model found it */
};

/* Threads that race for an entry can tear it, and then it fails that check. */
static struct object_slot {
    _Atomic uintptr_t object, type, holder;
    _Atomic uint32_t position, layer, caller, reading;
} slots[1 << TABLE_BITS];

static layer_visitor *_Atomic visitor;
static _Atomic uint32_t readings;
static struct word_cache models; /* 1 for the id of a layer with no parent */

HOT_DATA _Atomic uint32_t layers_outdated;

void layers_start(layer_visitor *visit)
{
    visitor = visit;
}

bool layers_are_wanted(void)
{
    return visitor;
}

bool layers_is_model(uint32_t layer)
{
    return word_cache_find(&models, hash_pair(layer, 0));
}

void layers_doubt(void)
{
    layers_outdated = readings;
}

/* The object's own, or else the one that was filled longest ago. */
static struct object_slot *slot_for(uintptr_t object)
{
    size_t first = hash_to_bits(object, TABLE_BITS);
    struct object_slot *oldest = &slots[first];

    for (size_t i = 0; i < PROBES; i++) {
        struct object_slot *slot = &slots[first ^ i];

        if (slot->object == object)
            return slot;
        if (slot->reading < oldest->reading)
            oldest = slot;
    }
    return oldest;
}

static struct known_object recall(uintptr_t object)
{
    const struct object_slot *slot = slot_for(object);
    struct known_object known = {slot->object, slot->type,   slot->holder, slot->position,
                                 slot->layer,  slot->caller, slot->reading};

    return known.object == object && slot->object == object ? known : (struct known_object){0};
}

static void remember(const struct known_object *known)
{
    struct object_slot *slot = slot_for(known->object);

    slot->object = 0;
    slot->type = known->type;
    slot->holder = known->holder;
    slot->position = known->position;
    slot->layer = known->layer;
    slot->caller = known->caller;
    slot->reading = known->reading;
    slot->object = known->object;
}

static struct python_items children_of(const struct frame_reader *reader, uintptr_t object)
{
    return python_items_of(reader, python_attribute(reader, object, "_modules"));
}

static uintptr_t type_of(const struct frame_reader *reader, uintptr_t object)
{
    return pointer_at(reader, object, OBJECT_TYPE);
}

static bool is_number(const struct frame_reader *reader, uintptr_t key)
{
    char text[PYTHON_TEXT_SIZE];
    size_t length = python_read_text(reader, key, text);

    return length && strspn(text, "0123456789") == length;
}

static bool is_repeated(const struct frame_reader *reader, const struct python_items *children,
                        size_t position)
{
    struct python_item child = python_item_at(reader, children, position);

    if (!is_number(reader, child.key))
        return false;
    for (size_t i = 0; i < children->count; i++) {
        struct python_item other = python_item_at(reader, children, i);

        if (i != position && type_of(reader, other.value) == type_of(reader, child.value) &&
            is_number(reader, other.key))
            return true;
    }
    return false;
}

/* This and the next stay out of the recursion, which would hold their buffers at each level. */
__attribute__((noinline)) static uint32_t
name_at(const struct frame_reader *reader, const struct python_items *children, size_t position)
{
    char text[PYTHON_TEXT_SIZE];

    if (is_repeated(reader, children, position))
        return intern_string("*");
    python_read_text(reader, python_item_at(reader, children, position).key, text);
    return intern_string(text);
}

__attribute__((noinline)) static uint32_t define(const struct frame_reader *reader,
                                                 uintptr_t object, uint32_t parent, uint32_t name)
{
    char class_name[PYTHON_TEXT_SIZE];

    python_class_name(reader, object, class_name);
    return intern_record(&(struct record){
        RECORD_LAYER,
        .layer = {.parent = parent, .name = name, .class_name = intern_string(class_name)}});
}

/* torch.compile wraps a module in one that holds only it. The two are one layer. */
static uintptr_t wrapped_by(const struct frame_reader *reader, const struct python_items *children)
{
    struct python_item first = python_item_at(reader, children, 0);

    return python_text_is(reader, first.key, "_orig_mod") ? first.value : 0;
}

/* An object that is held twice keeps its first name, as in named_modules(). */
static void read_tree(const struct frame_reader *reader, struct known_object known, uint32_t parent,
                      uint32_t name, unsigned depth)
{
    struct python_items children = children_of(reader, known.object);
    uintptr_t wrapped = wrapped_by(reader, &children);

    known.type = type_of(reader, known.object);
    known.layer = define(reader, wrapped ? wrapped : known.object, parent, name);
    if (!parent)
        word_cache_keep(&models, hash_pair(known.layer, 0), 1);
    remember(&known);
    visitor(reader, known.object, known.layer);
    for (uint32_t i = 0; i < children.count && depth < MOST_DEPTH; i++) {
        struct known_object child = {python_item_at(reader, &children, i).value,
                                     .holder = known.object, .position = i,
                                     .reading = known.reading};

        if (!python_is_of_made_class(reader, child.object) ||
            recall(child.object).reading == known.reading)
            continue;
        if (child.object == wrapped)
            read_tree(reader, child, parent, name, depth + 1);
        else
            read_tree(reader, child, known.layer, name_at(reader, &children, i), depth + 1);
    }
}

static void read_model(const struct frame_reader *reader, uintptr_t object, uint32_t caller)
{
    read_tree(reader, (struct known_object){object, .caller = caller, .reading = ++readings},
              caller, 0, 0);
}

/* The outermost holder, or nothing if the object is no longer where it was found. */
static struct known_object model_of(const struct frame_reader *reader, uintptr_t object)
{
    for (unsigned depth = 0; depth <= MOST_DEPTH; depth++) {
        struct known_object known = recall(object);

        if (!known.object || known.type != type_of(reader, object))
            break;
        if (!known.holder)
            return known;

        struct python_items siblings = children_of(reader, known.holder);

        if (python_item_at(reader, &siblings, known.position).value != object)
            break;
        object = known.holder;
    }
    return (struct known_object){0};
}

static bool holds(const struct frame_reader *reader, uintptr_t holder, uintptr_t object,
                  unsigned levels)
{
    struct python_items children = children_of(reader, holder);

    for (size_t i = 0; i < children.count; i++) {
        uintptr_t child = python_item_at(reader, &children, i).value;

        if (child == object || (levels > 1 && holds(reader, child, object, levels - 1)))
            return true;
    }
    return false;
}

/*
 * One that its caller holds is new in a model that was read before, or the model is new at an old
 * one's address. One that nothing holds, such as a loss made on the spot, goes under its caller.
 */
static uint32_t identify(const struct frame_reader *reader, uintptr_t object, uintptr_t caller,
                         uint32_t caller_layer)
{
    enum { LISTS_BETWEEN = 2 };
    struct known_object model = model_of(reader, object);

    if (model.object && model.reading <= layers_outdated)
        read_model(reader, model.object, model.caller);
    if (model.object && (model.object != object || model.caller == caller_layer))
        return recall(object).layer;
    model = holds(reader, caller, object, LISTS_BETWEEN + 1) ? model_of(reader, caller)
                                                             : (struct known_object){0};
    if (model.object)
        read_model(reader, model.object, model.caller);
    else
        read_model(reader, object, caller_layer);
    return recall(object).layer;
}

uint32_t layers_identify(const uintptr_t *objects, size_t count)
{
    struct checked_pages pages = {{0}};
    const struct frame_reader reader = {cpython.layout, .checked = &pages};
    uintptr_t caller = 0;
    uint32_t layer = 0;

    /* A module may call itself. */
    for (size_t i = count; i-- > 0; caller = objects[i])
        if (objects[i] != caller)
            layer = identify(&reader, objects[i], caller, layer);
    return layer;
}
