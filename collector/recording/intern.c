#include "collector/recording/intern.h"

#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"

#include <pthread.h>
#include <string.h>

enum { SLOTS = 1 << 18, ID_BITS = 24 };

#define ID_MASK ((UINT64_C(1) << ID_BITS) - 1)

_Static_assert(TRACE_MAX_IDS == 1 << ID_BITS, "an id fills the low bits of a slot");

/*
 * A slot is a key's high bits and an id in one word, so lookups need no lock. When the table
 * fills it is emptied, and things are defined again under new ids: memory stays flat.
 */
static _Atomic uint64_t slots[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t used;
static uint32_t last_id[RECORD_ID_TYPES];

static _Atomic uint64_t *probe(uint64_t key, uint32_t *id)
{
    for (uint64_t index = key;; index++) {
        _Atomic uint64_t *slot = &slots[index % SLOTS];
        uint64_t word = atomic_load_explicit(slot, memory_order_acquire);

        if (!word || (word ^ key) >> ID_BITS == 0) {
            *id = (uint32_t)(word & ID_MASK);
            return slot;
        }
    }
}

uint32_t intern_find(uint64_t key)
{
    uint32_t id;

    probe(key, &id);
    return id;
}

uint32_t intern_add(uint64_t key, struct record *definition)
{
    uint32_t id;

    if (!recorder_is_open())
        return 0;
    pthread_mutex_lock(&lock);
    if (used == SLOTS / 4 * 3) {
        for (size_t i = 0; i < SLOTS; i++)
            atomic_store_explicit(&slots[i], 0, memory_order_relaxed);
        used = 0;
    }

    _Atomic uint64_t *slot = probe(key, &id);

    if (!id) {
        definition->id = last_id[definition->type] + 1;
        if (definition->id < TRACE_MAX_IDS && recorder_write(definition)) {
            id = ++last_id[definition->type];
            used++;
            atomic_store_explicit(slot, (key & ~ID_MASK) | id, memory_order_release);
        }
    }
    pthread_mutex_unlock(&lock);
    return id;
}

uint32_t intern_record(struct record *definition)
{
    definition->id = 0;

    uint64_t key = hash_bytes(definition->field, sizeof definition->field, definition->type);
    uint32_t id = intern_find(key);

    return id ? id : intern_add(key, definition);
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
