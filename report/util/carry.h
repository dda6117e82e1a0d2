/*
 * Carries state from one process to another, as the records that common/trace/state.def declares.
 * One function binds a piece of state to its record for both directions: when saving, each call
 * writes the values, and when loading, the same call reads them back.
 *
 * Only the declaration decides the format. A record's fields may be carried in any order, but for a
 * link, which must come after the anchor of what it points to. After a fault, every value reads as
 * 0, and the state must be thrown away.
 */
#pragma once

#include "report/util/map.h"
#include "report/util/side_table.h"
#include "report/util/state_schema.h"

#include <string.h>

enum { CARRY_MAX_DEPTH = 12, CARRY_MAX_INDEX = 1 << 26 };

/* Zeros, with an arena, are ready for saving. */
struct carry {
    bool is_loading;
    const char *fault;
    struct arena *arena; /* for what is loaded */
    uint8_t *bytes;      /* when saving, carry_end frees them */
    size_t size, capacity;
    struct carry_group {
        size_t record; /* its own, or that of a list's elements */
        bool is_element;
        size_t index;                       /* of an element */
        size_t start, contents;             /* when saving */
        size_t next, end;                   /* when loading */
        size_t items[STATE_MAX_FIELDS + 1]; /* where each field is, plus 1; 0 if it is absent */
    } open[CARRY_MAX_DEPTH];
    size_t depth;
    struct arena scratch;
    SIDE_TABLE(struct anchors) anchors; /* by record */
};

/* Makes a carry of zeros load these bytes, which it only borrows. */
void carry_load(struct carry *carry, uint8_t *bytes, size_t size);
void carry_end(struct carry *carry);

/* Records a fault unless `holds`. Returns whether there has been none. */
bool carry_check(struct carry *carry, bool holds);

/* The name is that of a part of `state`. If the section is there, close it. */
bool carry_section(struct carry *carry, const char *name);

/* A field is SAVED(record.name), or for a macro record.name. Its record must be the open one. */
void carry_open(struct carry *carry, size_t field);
void carry_close(struct carry *carry);

/*
 * Numbers, flags, texts and links, as CARRY(carry, call, .ns = &call->ns, .stack = &call->stack).
 * Returns whether there has been no fault, and so whether the texts and links that must be, are.
 */
#define CARRY(carry, record, ...)                                                                  \
    carry_fields(carry, SAVED(record), &(const struct bound_##record){__VA_ARGS__})

/* An integer or enum of any type, which must be below `limit`. */
#define CARRY_BELOW(carry, field, value, limit)                                                    \
    ((value) = (__typeof__(value))carry_below(carry, SAVED(field), value, limit))

/* The struct of a record of the trace. */
#define CARRY_EVENT(carry, field, value) carry_event(carry, SAVED(field), &(value), sizeof(value))

/* `call` carries the part's fields. */
#define CARRY_PART(carry, field, call) (carry_open(carry, SAVED(field)), (call), carry_close(carry))

/* Links to the open record will point to this object. The record is an element of a list. */
void carry_anchor(struct carry *carry, const void *object);

/* The same, for objects that all hold their element's index in this member: it spares a map. */
void carry_anchor_indexed(struct carry *carry, const void *object, const uint64_t *index);

/* The loops run their body for each element that is saved or loaded. Do not leave one early. */
#define CARRY_LIST_AT(carry, number, index, count, limit, present)                                 \
    for (size_t index = (carry_open(carry, number), 0);                                            \
         carry_next(carry, &(index), count, limit, present); (index)++)
#define CARRY_LIST(carry, field, ...) CARRY_LIST_AT(carry, SAVED(field), __VA_ARGS__)
#define CARRY_ARRAY(carry, field, array, index)                                                    \
    CARRY_LIST(carry, field, index, COUNT_OF(array), COUNT_OF(array), NULL)

/* For a list whose body makes each element itself when loading. */
#define CARRY_EACH(carry, field, vec, index)                                                       \
    CARRY_LIST(carry, field, index, (vec).count, (vec).count + 1, NULL)

#define CARRY_VEC(carry, field, vec, item)                                                         \
    CARRY_EACH(carry, field, vec, item##_index)                                                    \
        for (__typeof__(*(vec).at) *(item) =                                                       \
                 carry_slot(carry, &(vec).at, &(vec).count, &(vec).capacity, item##_index,         \
                            sizeof(__typeof__(*(vec).at)));                                        \
             (item); (item) = NULL)

/* The body also sees the entry's index, as ENTRY_index. */
#define CARRY_TABLE(carry, field, table, entry)                                                    \
    CARRY_LIST(carry, field, entry##_index, (table).count, CARRY_MAX_INDEX, (table).at)            \
        for (__typeof__(**(table).at) *(entry) = SIDE_ENTRY((carry)->arena, table, entry##_index); \
             (entry); (entry) = NULL)

/* A side table of single numbers. */
#define CARRY_SUMS(carry, field, table)                                                            \
    CARRY_TABLE(carry, field, table, each_sum)                                                     \
    CARRY(carry, sum, .value = each_sum)

/* For the macros. When saving, `present` is NULL or pointers, and the null ones are skipped. */
bool carry_next(struct carry *carry, size_t *index, size_t count, size_t limit,
                const void *present);
void *carry_slot(struct carry *carry, void *items, size_t *count, size_t *capacity, size_t index,
                 size_t size);
bool carry_fields(struct carry *carry, size_t record, const void *bound);
uint64_t carry_below(struct carry *carry, size_t field, uint64_t value, uint64_t limit);
void carry_event(struct carry *carry, size_t field, void *fields, size_t size);

/* For a writer that has the values as they are stored, and no objects. An element is closed too. */
void carry_put_number(struct carry *carry, size_t field, uint64_t value);
void carry_put_bytes(struct carry *carry, size_t field, const void *bytes, size_t size);
void carry_put_element(struct carry *carry, size_t index);
