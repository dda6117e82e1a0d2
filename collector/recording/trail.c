#include "collector/recording/trail.h"

#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "common/util/heat.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum { PLACE_BITS = 14, PLACES = 1 << PLACE_BITS, MARKS = PLACES / 2, ASKED_BEFORE_START = 256 };

/* Marks are taken in order, so a loop's lie together. The first stands for none. */
struct trail {
    struct trail_mark {
        _Alignas(64) uint64_t key;
        uint16_t next[2]; /* two, since a call in an inner loop is followed by its end as well */
        _Alignas(8) unsigned char note[TRAIL_NOTE_SIZE];
    } marks[MARKS];
    uint16_t places[PLACES];
};

_Static_assert(sizeof(struct trail_mark) == 64, "a mark is one cache line");

static _Thread_local struct {
    struct trail *trail;
    uint16_t at, used;
    uint32_t asked;
} own __attribute__((tls_model("initial-exec")));

/* The key's place, or else the free one that it would take. At least half are free. */
static uint16_t *place_for(struct trail *trail, uint64_t key)
{
    uint64_t i = hash_to_bits(key, PLACE_BITS);

    while (trail->places[i] && trail->marks[trail->places[i]].key != key)
        i = (i + 1) % PLACES;
    return &trail->places[i];
}

static void *step_to(struct trail *trail, uint16_t index)
{
    struct trail_mark *mark = &trail->marks[index];

    own.at = index;
    __builtin_prefetch(&trail->marks[mark->next[0]]);
    __builtin_prefetch(&trail->marks[mark->next[1]]);
    return mark->note;
}

HOT static void *turn_off(struct trail *trail, uint64_t key)
{
    uint16_t index = *place_for(trail, key), *next = trail->marks[own.at].next;

    if (!index)
        return NULL;
    next[1] = next[0];
    next[0] = index;
    return step_to(trail, index);
}

void *trail_expect(uint64_t key)
{
    struct trail *trail = own.trail;

    if (SELDOM(!trail))
        return NULL;

    const uint16_t *next = trail->marks[own.at].next;
    uint16_t index = next[trail->marks[next[0]].key != key];

    return USUALLY(trail->marks[index].key == key) ? step_to(trail, index) : NULL;
}

void *trail_follow(uint64_t key)
{
    void *note = trail_expect(key);

    return USUALLY(note) || !own.trail ? note : turn_off(own.trail, key);
}

static void unmap_own(void)
{
    struct trail *trail = own.trail;

    own.trail = NULL;
    own.at = own.used = 0;
    own.asked = 0;
    munmap(trail, sizeof *trail);
}

static bool map_own(void)
{
    if (++own.asked % ASKED_BEFORE_START)
        return false;

    void *memory = mmap(NULL, sizeof *own.trail, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        return false;
    own.trail = memory;
    thread_at_end(unmap_own);
    return true;
}

/* A signal handler may jump out of here, so a mark is whole before anything leads to it. */
COLD void *trail_add(uint64_t key)
{
    if (!own.trail && !map_own())
        return NULL;
    if (own.used == MARKS - 1) {
        memset(own.trail->places, 0, sizeof own.trail->places);
        own.trail->marks[0] = (struct trail_mark){0};
        own.at = 0;
        atomic_signal_fence(memory_order_seq_cst);
        own.used = 0;
    }

    uint16_t index = ++own.used;

    own.trail->marks[index] = (struct trail_mark){key};
    atomic_signal_fence(memory_order_seq_cst);
    *place_for(own.trail, key) = index;
    return turn_off(own.trail, key);
}
