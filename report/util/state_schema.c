#include "report/util/state_schema.h"

#define FIELDS_OF(name) (sizeof(struct bound_##name) / sizeof(void *) - 1)

#define STATE(name, fields) _Static_assert(FIELDS_OF(name) <= STATE_MAX_FIELDS, "too many fields");
#include "common/trace/state.def"

const struct state_row state_schema[STATE_ROWS] = {
#define FIELD(name, kind, record) {#name, SAVED_##kind, SAVED(record)},
#define EVENT(name, type) {#name, SAVED_EVENT, RECORD_##type},
#define STATE(name, list) {#name, SAVED_RECORD, .fields = FIELDS_OF(name)}, list
#include "common/trace/state.def"
};

static bool is_named(const char *declared, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool is_separator = name[i] == ' ' || name[i] == '-' || name[i] == '.';

        if (!declared[i] || declared[i] != (is_separator ? '_' : name[i]))
            return false;
    }
    return !declared[length];
}

size_t state_field_named(size_t record, const char *name, size_t length)
{
    for (size_t field = record + 1; field <= record + state_schema[record].fields; field++)
        if (is_named(state_schema[field].name, name, length))
            return field;
    return 0;
}
