/*
 * Carries state from one process to another as a tree of named values; docs/trace-format.md has the
 * encoding. One function describes a piece of state for both directions: when saving, each call
 * writes a value, and when loading, the same call reads it back into state that starts as zeros.
 *
 * The names and their order are part of the trace format. A value may be added anywhere, and reads
 * as 0 from older traces. A value that the loader does not ask for is a fault, so none is lost
 * unnoticed. After a fault, nothing more is read and the state must be thrown away.
 */
#pragma once

#include "common/trace/records.h"
#include "report/util/map.h"
#include "report/util/side_table.h"

#include <string.h>

enum { CARRY_MAX_DEPTH = 16, CARRY_MAX_INDEX = 1 << 26 };

struct carry {
    bool is_loading;
    const char *fault;
    struct arena *arena; /* for what is loaded */
    uint8_t *bytes;      /* when saving, carry_end frees them */
    size_t size, capacity, at;
    struct carry_group {
        size_t start, edge; /* the edge is where its contents begin if saving, or end if loading */
        bool is_element;
    } open[CARRY_MAX_DEPTH];
    size_t depth;
    struct arena scratch;
    struct map kinds;
};

void carry_end(struct carry *carry);

/* Records a fault unless `holds`. Returns whether there has been none. */
bool carry_check(struct carry *carry, bool holds);

/* Sections may be loaded in any order, or not at all. If one is there, close it. */
bool carry_section(struct carry *carry, const char *name);
void carry_open(struct carry *carry, const char *name);
void carry_close(struct carry *carry);

void carry_number(struct carry *carry, const char *name, uint64_t *value);

/* The macros name a value after its expression, from the first "->" on. */

/* Any number of pointers to uint64_t. */
#define CARRY(carry, ...) carry_numbers(carry, #__VA_ARGS__, (uint64_t *const[]){__VA_ARGS__})

/* An integer or enum of any type, which must be below `limit`. */
#define CARRY_BELOW(carry, value, limit)                                                           \
    ((value) = (__typeof__(value))carry_below(carry, #value, value, limit))
#define CARRY_FLAG(carry, flag) ((flag) = carry_below(carry, #flag, flag, 2) != 0)

/* These two return whether the text is there. Only the second allows NULL. */
#define CARRY_TEXT(carry, text) carry_check(carry, CARRY_TEXT_OR_NULL(carry, text))
#define CARRY_TEXT_OR_NULL(carry, text) (((text) = carry_text(carry, #text, text)) != NULL)

/* The struct of a record of this type. */
#define CARRY_RECORD(carry, type, value) carry_record(carry, #value, type, &(value), sizeof(value))

/* An anchor lets later values point to a `struct tag`. The links return whether they are set. */
#define CARRY_ANCHOR(carry, tag, pointer) carry_anchor(carry, #tag, (const struct tag *){pointer})
#define CARRY_LINK(carry, tag, pointer) carry_check(carry, CARRY_LINK_OR_NULL(carry, tag, pointer))
#define CARRY_LINK_OR_NULL(carry, tag, pointer)                                                    \
    (((pointer) = (struct tag *)carry_link(carry, #tag, #pointer, pointer)) != NULL)

/* The loops run their body for each element that is saved or loaded. Do not leave one early. */
#define CARRY_LIST(carry, name, index, count, limit, present)                                      \
    for (size_t index = (carry_open(carry, name), 0);                                              \
         carry_next(carry, &(index), count, limit, present); (index)++)
#define CARRY_ARRAY(carry, array, index)                                                           \
    CARRY_LIST(carry, #array, index, COUNT_OF(array), COUNT_OF(array), NULL)

/* For a list whose body makes each element itself when loading. */
#define CARRY_EACH(carry, vec, index)                                                              \
    CARRY_LIST(carry, #vec, index, (vec).count, (vec).count + 1, NULL)

#define CARRY_VEC(carry, vec, item)                                                                \
    CARRY_EACH(carry, vec, item##_index)                                                           \
        for (__typeof__(*(vec).at) *(item) =                                                       \
                 carry_slot(carry, &(vec).at, &(vec).count, &(vec).capacity, item##_index,         \
                            sizeof(__typeof__(*(vec).at)));                                        \
             (item); (item) = NULL)

/* The body also sees the entry's index, as ENTRY_index. */
#define CARRY_TABLE(carry, table, entry)                                                           \
    CARRY_LIST(carry, #table, entry##_index, (table).count, CARRY_MAX_INDEX, (table).at)           \
        for (__typeof__(**(table).at) *(entry) = SIDE_ENTRY((carry)->arena, table, entry##_index); \
             (entry); (entry) = NULL)

/* A side table of single numbers. */
#define CARRY_SUMS(carry, table)                                                                   \
    CARRY_TABLE(carry, table, sum)                                                                 \
    carry_number(carry, "sum", sum)

/* For the macros. When saving, `present` is NULL or pointers, and the null ones are skipped. */
bool carry_next(struct carry *carry, size_t *index, size_t count, size_t limit,
                const void *present);
void *carry_slot(struct carry *carry, void *items, size_t *count, size_t *capacity, size_t index,
                 size_t size);
void carry_numbers(struct carry *carry, const char *names, uint64_t *const *values);
uint64_t carry_below(struct carry *carry, const char *name, uint64_t value, uint64_t limit);
const char *carry_text(struct carry *carry, const char *name, const char *text);
void carry_record(struct carry *carry, const char *name, enum record_type type, void *fields,
                  size_t size);
void carry_anchor(struct carry *carry, const char *kind, const void *object);
void *carry_link(struct carry *carry, const char *kind, const char *name, const void *object);
