/* What records.def says about each record, for code that treats all of them alike. Any thread. */
#pragma once

#include "common/trace/format.h"
#include "common/trace/records.h"

enum field_kind { FIELD_NUMBER, FIELD_ADDRESS, FIELD_STRING, FIELD_STACK };

struct record_schema {
    const char *name; /* NULL for a number that no record has */
    enum trace_loss loss;
    struct field_schema {
        const char *name; /* NULL past the last */
        enum field_kind kind;
    } fields[RECORD_MAX_FIELDS];
};

extern const struct record_schema record_schemas[RECORD_TYPES];

/* Whether every field is below its limit, so that a reader may index by it or add it up. */
bool schema_accepts(const struct record *record);
