#include "preload/light/channels.h"

#include "collector/recording/thread.h"
#include "common/trace/format.h"
#include "common/util/heat.h"
#include "preload/pool/fill.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { USUAL_CHANNELS = 8, MOST_CHANNELS = 32, SLOTS = 1 << 14, PROBES = 4 };

/* Once another stream's work has come next, this many holds in a row must follow. */
enum { HOLDS_TO_TRUST = 7, DOUBT_MASK = 7 };

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

HOT_DATA static _Atomic uint64_t streams = 1;
HOT_DATA static atomic_uint channels;

/* A variant's or a family's key, with the holds that it still needs in the lowest bits. */
static _Atomic uint32_t habits[SLOTS];

/* Each GPU's latest work: its variant and family in one word, and its stream. */
static struct {
    _Atomic uint64_t keys, stream;
} latest[TRACE_MAX_DEVICES];

static _Thread_local bool has_own_stream __attribute__((tls_model("initial-exec")));

/* Destroyed streams count too, since the driver does not say which channel a new one gets. */
void channels_note_new_stream(void)
{
    streams++;
}

COLD static unsigned count_channels(void)
{
    const char *text = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    long count = text ? strtol(text, NULL, 10) : 0;

    channels = count < 1 || count > MOST_CHANNELS ? USUAL_CHANNELS : (unsigned)count;
    return channels;
}

bool channels_may_be_shared(void)
{
    return LOAD(streams) + fill_streams() >= (LOAD(channels) ? LOAD(channels) : count_channels());
}

/* The key's place, or else the one that it would take. */
static _Atomic uint32_t *place_for(uint32_t key)
{
    uint32_t first = key / (DOUBT_MASK + 1);

    for (uint32_t i = 0; i < PROBES; i++) {
        uint32_t habit = LOAD(habits[(first + i) % SLOTS]);

        if (!habit || (habit ^ key) <= DOUBT_MASK)
            return &habits[(first + i) % SLOTS];
    }
    return &habits[(first + key % PROBES) % SLOTS];
}

static uint32_t doubt_of(uint32_t key, uint32_t if_unknown)
{
    uint32_t habit = LOAD(*place_for(key));

    return (habit ^ key) <= DOUBT_MASK ? habit & DOUBT_MASK : if_unknown;
}

static void note_habit(uint32_t key, bool was_held)
{
    uint32_t doubt = was_held ? doubt_of(key, 0) : HOLDS_TO_TRUST;
    uint32_t habit = (key & ~(uint32_t)DOUBT_MASK) | (doubt - (was_held && doubt));

    /* A store would take the line from every other thread that launches here. */
    if (LOAD(*place_for(key)) != habit)
        STORE(*place_for(key), habit);
}

static void settle(uint64_t keys, bool was_held)
{
    if (!keys)
        return;
    note_habit((uint32_t)(keys >> 32), was_held);
    note_habit((uint32_t)keys, was_held);
}

uint64_t channels_identity_of(CUstream stream)
{
    if (stream == CU_STREAM_PER_THREAD)
        return (uint64_t)thread_id() << 2 | 2;
    return (uintptr_t)(stream ? stream : CU_STREAM_LEGACY);
}

bool channels_note_work(const struct light_work *work, CUstream stream)
{
    if (stream == CU_STREAM_PER_THREAD && !has_own_stream) {
        has_own_stream = true;
        channels_note_new_stream();
    }
    if (!channels_may_be_shared())
        return true;

    uint64_t identity = channels_identity_of(stream);

    settle(LOAD(latest[work->device].keys), LOAD(latest[work->device].stream) == identity);
    STORE(latest[work->device].keys, (uint64_t)work->variant << 32 | work->family);
    STORE(latest[work->device].stream, identity);
    return work->blocks || !doubt_of(work->variant, doubt_of(work->family, HOLDS_TO_TRUST));
}

void channels_note_hold(unsigned device, CUstream stream, bool is_for_all)
{
    if (!is_for_all && LOAD(latest[device].stream) != channels_identity_of(stream))
        return;
    settle(LOAD(latest[device].keys), true);
    STORE(latest[device].keys, 0);
}
