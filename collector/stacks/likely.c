#include "collector/stacks/likely.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/stacks/python.h"
#include "collector/stacks/shared_frames.h"

enum { SETS = 1 << 13, WAYS = 4 };

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* `check` is the key xor the value, so an entry that is half written matches no key. */
static _Alignas(64) struct likely_entry {
    _Atomic uint64_t check, value;
} entries[SETS][WAYS];

/* The thread's last tensor or launch. */
static _Thread_local struct {
    uint64_t script; /* the signature of its Python frames */
    uint64_t call;   /* its place and kernel */
    bool is_tensor;
} last __attribute__((tls_model("initial-exec")));

struct likely_call likely_find(uint64_t key)
{
    const struct likely_entry *set = entries[key % SETS];

    for (size_t way = 0; way < WAYS; way++) {
        uint64_t value = LOAD(set[way].value);

        if ((LOAD(set[way].check) ^ value) == key)
            return (struct likely_call){key, (uint32_t)value, (uint32_t)(value >> 32)};
    }
    return (struct likely_call){key};
}

void likely_keep(struct likely_call call)
{
    struct likely_entry *set = entries[call.key % SETS];
    uint64_t value = (uint64_t)call.note << 32 | call.stack;
    size_t way = 0;

    while (way < WAYS && LOAD(set[way].check) &&
           (LOAD(set[way].check) ^ LOAD(set[way].value)) != call.key)
        way++;

    struct likely_entry *entry = &set[way < WAYS ? way : (call.key >> 32) % WAYS];

    STORE(entry->value, value);
    STORE(entry->check, call.key ^ value);
}

/* Both signatures are hashes, so a sum keeps the three apart. */
static uint64_t place_with(const void *frame, uint64_t script)
{
    return (uintptr_t)frame + script +
           (this_thread.shared_frames ? this_thread.shared_frames->signature : 0);
}

uint64_t likely_place(const void *frame)
{
    return place_with(frame, python_signature());
}

/*
 * Reading Python's frames is most of the cost. Where they probably have not moved, the key includes
 * the call before. Finding that key shows that this very pair has come with no move in between.
 */
static struct likely_call find(const void *frame, const void *kernel, bool may_stay, bool must_read)
{
    uint64_t before = may_stay ? last.call : 0;

    if (may_stay && !must_read) {
        last.call = hash_pair(place_with(frame, last.script), (uintptr_t)kernel);

        struct likely_call known = likely_find(hash_pair(last.call, before));

        if (known.stack)
            return known;
    }

    uint64_t script = python_signature();

    if (script != last.script)
        before = 0;
    last.script = script;
    last.call = hash_pair(place_with(frame, script), (uintptr_t)kernel);
    return likely_find(hash_pair(last.call, before));
}

/* A thread with no Python frames is most unlikely to gain some at the same native depth. */
struct likely_call likely_find_tensor(const void *frame, bool must_read)
{
    last.is_tensor = true;
    return find(frame, NULL, !last.script, must_read);
}

/* An operator allocates its result and then launches, all within one call from Python. */
struct likely_call likely_find_launch(const void *frame, const void *kernel, bool must_read)
{
    bool may_stay = last.is_tensor || !last.script;

    last.is_tensor = false;
    return find(frame, kernel, may_stay, must_read);
}
