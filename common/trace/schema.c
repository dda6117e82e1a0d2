#include "common/trace/schema.h"

const struct record_schema record_schemas[RECORD_TYPES] = {
#define FIELD(name, kind) {#name, kind},
#define BELOW(name, limit) {#name},
#define TRIPLE(name) {#name "_x"}, {#name "_y"}, {#name "_z"},
#define RECORD(type, name, number, loss, fields) [number] = {#name, loss, {fields}},
#include "common/trace/records.def"
};

bool schema_accepts(const struct record *record)
{
    switch (record->type) {
#define FIELD(name, kind)
#define BELOW(name, limit) &&typed->name < (limit)
#define TRIPLE(name)
#define RECORD(type, name, number, loss, fields)                                                   \
    case number: {                                                                                 \
        const struct record_##name *typed = &record->name;                                         \
                                                                                                   \
        return typed fields;                                                                       \
    }
#include "common/trace/records.def"
    default:
        return true;
    }
}
