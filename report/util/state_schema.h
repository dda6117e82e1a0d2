/* What state.def says about each record of a digest's state, and about each of its fields. */
#pragma once

#include "common/trace/records.h"

#include <stddef.h>

enum state_kind {
    SAVED_NUMBER,
    SAVED_FLAG,
    SAVED_REAL,
    SAVED_TEXT,
    SAVED_TEXT_OR_NONE,
    SAVED_LINK,
    SAVED_LINK_OR_NONE,
    SAVED_PART,
    SAVED_LIST,
    SAVED_EVENT,
    SAVED_RECORD,
};

/* What a field may be bound to. A link's is the address of a pointer. */
typedef uint64_t *bound_NUMBER;
typedef bool *bound_FLAG;
typedef double *bound_REAL;
typedef const char **bound_TEXT, **bound_TEXT_OR_NONE;
typedef void *bound_LINK, *bound_LINK_OR_NONE;
typedef struct unbindable *bound_PART, *bound_LIST;

/* For each record, the places in memory that its fields are saved from or loaded into. */
#define FIELD(name, kind, record) bound_##kind name;
#define EVENT(name, type) struct unbindable *name;
#define STATE(name, fields)                                                                        \
    struct bound_##name {                                                                          \
        struct unbindable *itself;                                                                 \
        fields                                                                                     \
    };
#include "common/trace/state.def"

/* Never made: its layout numbers each record, and after it that record's fields. */
struct state_layout {
#define STATE(name, fields) struct bound_##name name;
#include "common/trace/state.def"
};

/* The number of a record, as SAVED(call), or of a field, as SAVED(call.stack). */
#define SAVED(path) (offsetof(struct state_layout, path) / sizeof(void *))

enum { STATE_ROWS = sizeof(struct state_layout) / sizeof(void *), STATE_MAX_FIELDS = 127 };

struct state_row {
    const char *name;
    enum state_kind kind;
    size_t target; /* the record that a field holds or links to, or an event's type */
    size_t fields; /* of a record */
};

extern const struct state_row state_schema[STATE_ROWS];

/* The field of that name, in which any of " -." stands for "_"; or 0. */
size_t state_field_named(size_t record, const char *name, size_t length);
