/* A trace's definitions: what its ids stand for. An id that is not defined gives an empty value. */
#pragma once

#include "common/trace/format.h"
#include "common/trace/records.h"
#include "report/util/map.h"
#include "report/util/side_table.h"

struct raw_frame {
    uint64_t module, offset;
};

struct definition {
    struct record record; /* its data is our own copy, with a zero after it */
    void *derived;        /* what the replay has made of it */
};

/* There may be a million stacks, which share a few thousand frames. */
struct stack_definition {
    void *derived;
    uint16_t size;
    uint8_t frames[]; /* LEB128 indexes into the catalog's `frames`, innermost first */
};

struct packed_symbols {
    VEC(struct record_symbol) frames;
};

struct catalog {
    struct arena *arena;
    VEC(struct definition *) by_type[RECORD_ID_TYPES]; /* but for stacks */
    SIDE_TABLE(struct stack_definition) stacks;
    VEC(struct raw_frame) frames; /* of all stacks, each once */
    struct map frame_numbers;     /* struct raw_frame to its index there, plus 1 */
    VEC(struct record_device) devices;
    VEC(struct record_variable) variables;
    struct map symbols; /* struct raw_frame to struct packed_symbols */
    VEC(const struct packed_symbols *) symbol_list;
    struct definition nothing;
    struct record_digest digest;
    uint8_t *state; /* the digest's, until catalog_drop_state; NULL if there is no digest */
    size_t state_size;
};

/* Returns NULL, or what is wrong with the record. */
const char *catalog_add(struct catalog *catalog, const struct record *record);

void catalog_drop_state(struct catalog *catalog);

static inline struct definition *catalog_find(const struct catalog *catalog, enum record_type type,
                                              uint64_t id)
{
    return id - 1 < catalog->by_type[type].count ? catalog->by_type[type].at[id - 1] : NULL;
}

static inline const struct record *catalog_get(const struct catalog *catalog, enum record_type type,
                                               uint64_t id)
{
    const struct definition *definition = catalog_find(catalog, type, id);

    return definition ? &definition->record : &catalog->nothing.record;
}

/* NULL for id 0. */
static inline const char *catalog_string(const struct catalog *catalog, uint64_t id)
{
    return catalog_get(catalog, RECORD_STRING, id)->data;
}

static inline const char *catalog_string_or(const struct catalog *catalog, uint64_t id,
                                            const char *otherwise)
{
    const char *text = catalog_string(catalog, id);

    return text ? text : otherwise;
}

/* NULL if the id is not defined. */
static inline struct stack_definition *catalog_stack(const struct catalog *catalog, uint64_t id)
{
    return id - 1 < catalog->stacks.count ? catalog->stacks.at[id - 1] : NULL;
}

/* Gives indexes into the catalog's `frames`, and returns how many. */
size_t catalog_frames(const struct stack_definition *stack, uint64_t frames[TRACE_MAX_DEPTH]);

const struct record_device *catalog_device(const struct catalog *catalog, uint64_t ordinal);

/* The value that an environment variable had as CUDA started. NULL if it had none, or is not
 * recorded. */
const char *catalog_variable(const struct catalog *catalog, const char *name);
