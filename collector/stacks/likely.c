#include "collector/stacks/likely.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/stacks/forward_places.h"
#include "collector/stacks/python.h"
#include "collector/stacks/shared_frames.h"
#include "common/util/heat.h"

enum { ENTRIES = 1 << 15, SETS = 1 << 14, WAYS = 4 };

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* They are taken in turn, so a loop's lie together. The first stands for none. */
static struct likely_entry {
    /* `check` is the key xor the value, so an entry that is half written matches no key. */
    _Alignas(32) _Atomic uint64_t check;
    _Atomic uint64_t value;
    /* The calls that lately came next. Two, since an inner loop's last is followed by its first. */
    _Atomic uint16_t next[2];
} entries[ENTRIES];

static _Atomic uint16_t indices[SETS][WAYS];

/* The thread's last tensor or launch. */
static _Thread_local struct {
    uint64_t script; /* the signature of its Python frames */
    uint16_t index;
    bool is_tensor;
} last __attribute__((tls_model("initial-exec")));

static uint64_t key_at(uint16_t index)
{
    return LOAD(entries[index].check) ^ LOAD(entries[index].value);
}

static struct likely_call call_at(uint16_t index, uint64_t key)
{
    uint64_t value = LOAD(entries[index].value);

    if (SELDOM((LOAD(entries[index].check) ^ value) != key))
        value = 0;
    return (struct likely_call){key, (uint32_t)value, (uint32_t)(value >> 32)};
}

static uint16_t index_of(uint64_t key)
{
    for (size_t way = 0; way < WAYS; way++) {
        uint16_t index = LOAD(indices[key % SETS][way]);

        if (key_at(index) == key)
            return index;
    }
    return 0;
}

struct likely_call likely_find(uint64_t key)
{
    return call_at(index_of(key), key);
}

/* It replaces the oldest entry. A way is free once its entry has gone to a key of another set. */
static uint16_t take_entry(uint64_t key)
{
    static atomic_uint taken;
    uint16_t index = (uint16_t)(taken++ % (ENTRIES - 1) + 1);
    _Atomic uint16_t *set = indices[key % SETS];
    size_t way = 0;

    while (way < WAYS && LOAD(set[way]) && key_at(LOAD(set[way])) % SETS == key % SETS)
        way++;
    STORE(set[way < WAYS ? way : index % WAYS], index);
    STORE(entries[index].next[0], 0);
    STORE(entries[index].next[1], 0);
    return index;
}

COLD void likely_keep(struct likely_call call)
{
    uint16_t index = index_of(call.key);
    struct likely_entry *entry = &entries[index ? index : take_entry(call.key)];
    uint64_t value = (uint64_t)call.note << 32 | call.stack;

    STORE(entry->value, value);
    STORE(entry->check, call.key ^ value);
}

/* All of a place but the thread's own Python frames. The rest are hashes, so a sum will do. */
static uint64_t surroundings(const void *frame)
{
    return (uintptr_t)frame + forward_places_running() * UINT64_C(0xc2b2ae3d27d4eb4f) +
           (this_thread.shared_frames ? this_thread.shared_frames->signature : 0);
}

uint64_t likely_place(const void *frame)
{
    return surroundings(frame) + python_signature();
}

/* The key's index if it has lately come right after the thread's last call, or else 0. */
static uint16_t expect(uint64_t key)
{
    const _Atomic uint16_t *next = entries[last.index].next;
    uint16_t index = LOAD(next[key_at(LOAD(next[0])) != key]);

    return USUALLY(key_at(index) == key) ? index : 0;
}

HOT static uint16_t find_and_link(uint64_t key)
{
    _Atomic uint16_t *next = entries[last.index].next;
    uint16_t index = index_of(key);

    if (index && last.index) {
        STORE(next[1], LOAD(next[0]));
        STORE(next[0], index);
    }
    return index;
}

/*
 * Reading Python's frames is most of the cost. With `may_guess` they are taken not to have moved,
 * if that gives a call which is expected.
 */
static struct likely_call follow(const void *frame, const void *kernel, bool may_guess)
{
    uint64_t around = surroundings(frame);
    uint64_t key = hash_pair(around + last.script, (uintptr_t)kernel);
    uint16_t index = may_guess ? expect(key) : 0;

    if (!index) {
        last.script = python_signature();
        key = hash_pair(around + last.script, (uintptr_t)kernel);
        index = expect(key);
        if (SELDOM(!index))
            index = find_and_link(key);
    }
    last.index = index;
    __builtin_prefetch(&entries[LOAD(entries[index].next[0])]);
    __builtin_prefetch(&entries[LOAD(entries[index].next[1])]);
    return call_at(index, key);
}

/* A thread with no Python frames is most unlikely to gain some at the same native depth. */
struct likely_call likely_find_tensor(const void *frame, bool must_read)
{
    last.is_tensor = true;
    return follow(frame, NULL, !must_read && !last.script);
}

/* An operator allocates its result and then launches, all within one call from Python. */
struct likely_call likely_find_launch(const void *frame, const void *kernel, bool must_read)
{
    bool may_guess = !must_read && (last.is_tensor || !last.script);

    last.is_tensor = false;
    return follow(frame, kernel, may_guess);
}
