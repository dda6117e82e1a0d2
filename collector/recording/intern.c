#include "collector/recording/intern.h"

#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"

#include <string.h>

enum { SLOTS = 1 << 18, PROBES = 32, ID_BITS = 24 };

#define ID_MASK ((UINT64_C(1) << ID_BITS) - 1)

_Static_assert(TRACE_MAX_IDS == 1 << ID_BITS, "an id fills the low bits of a slot");

/*
 * A slot is a key's high bits and an id in one word, so the table needs no lock. A key lives in one
 * of the PROBES slots from its own on. When all are taken it replaces one, whose owner is defined
 * again under a new id at its next use: memory stays flat.
 */
static _Atomic uint64_t slots[SLOTS];

static bool holds(uint64_t word, uint64_t key)
{
    return (word ^ key) >> ID_BITS == 0;
}

uint32_t intern_find(uint64_t key)
{
    for (uint64_t i = 0; i < PROBES; i++) {
        uint64_t word = atomic_load_explicit(&slots[(key + i) % SLOTS], memory_order_acquire);

        if (!word || holds(word, key))
            return (uint32_t)(word & ID_MASK);
    }
    return 0;
}

uint32_t intern_add(uint64_t key, struct record *definition)
{
    uint32_t id = recorder_define(definition);
    uint64_t entry = (key & ~ID_MASK) | id;

    if (!id)
        return 0;
    for (uint64_t i = 0; i < PROBES; i++) {
        uint64_t word = 0;

        if (atomic_compare_exchange_strong(&slots[(key + i) % SLOTS], &word, entry))
            return id;
        /* Another thread was quicker. Everyone uses its id, and this definition stays unused. */
        if (holds(word, key))
            return (uint32_t)(word & ID_MASK);
    }
    slots[(key + id % PROBES) % SLOTS] = entry;
    return id;
}

static uint64_t record_key(struct record *definition)
{
    definition->id = 0;
    return hash_bytes(definition->field, sizeof definition->field, definition->type);
}

uint32_t intern_find_record(struct record *definition)
{
    return intern_find(record_key(definition));
}

uint32_t intern_record(struct record *definition)
{
    uint64_t key = record_key(definition);
    uint32_t id = intern_find(key);

    return id ? id : intern_add(key, definition);
}

uint32_t intern_find_string(const char *text)
{
    return intern_find(hash_bytes(text, strnlen(text, TRACE_MAX_DATA), RECORD_STRING));
}

uint32_t intern_string(const char *text)
{
    if (!text || !*text)
        return 0;

    size_t size = strnlen(text, TRACE_MAX_DATA);
    uint64_t key = hash_bytes(text, size, RECORD_STRING);
    uint32_t id = intern_find(key);

    return id ? id
              : intern_add(key,
                           &(struct record){RECORD_STRING, .size = (uint32_t)size, .data = text});
}
