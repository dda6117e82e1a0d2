/*
 * The types and structs of a trace's records, made from records.def. A record is a list of unsigned
 * numbers and, for strings and stacks, some bytes. Fill one by field name.
 */
#pragma once

#include "common/trace/values.h"

#include <stdbool.h>

enum record_type {
#define RECORD(type, name, number, ...) RECORD_##type = (number),
#include "common/trace/records.def"
    RECORD_TYPES,
    RECORD_ID_TYPES = 24, /* definitions are numbered below this */
    RECORD_FIRST_EVENT = 32,
    RECORD_EVENTS_END = 158, /* an event_set holds those below this, and two that a replay makes */
};

/*
 * A set of types of event. As an integer, a constant set costs only the words that it uses. It is
 * aligned as a word is, so that any allocator can hold one.
 */
__extension__ typedef unsigned __int128 event_set __attribute__((aligned(8)));

_Static_assert(RECORD_TYPES <= RECORD_EVENTS_END, "an event's number has no bit in an event_set");

#define FIELD(name, kind) uint64_t name;
#define BELOW(name, limit) uint64_t name;
#define TRIPLE(name) uint64_t name[3];
#define RECORD(type, name, number, loss, fields)                                                   \
    struct record_##name {                                                                         \
        fields                                                                                     \
    };
#include "common/trace/records.def"

enum { RECORD_MAX_FIELDS = 14 };

struct record {
    uint32_t type;
    uint32_t size; /* of `data` */
    const void *data;
    union {
        uint64_t field[RECORD_MAX_FIELDS];
        uint64_t id;
        uint64_t time;
#define RECORD(type, name, ...) struct record_##name name;
#include "common/trace/records.def"
    };
};

_Static_assert(sizeof(struct record) == 16 + 8 * RECORD_MAX_FIELDS, "a record has too many fields");

static inline bool record_is_event(uint32_t type)
{
    return type >= RECORD_FIRST_EVENT;
}
