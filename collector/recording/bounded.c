#include "collector/recording/bounded.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/note.h"
#include "common/trace/numbered.h"

#include <stdatomic.h>
#include <string.h>

/* docs/long-runs.md states these. */
enum { MOST_NAMES = 1 << 16, MOST_SCOPES = 1 << 16, MOST_SHAPES_OF_A_KERNEL = 1 << 10 };
enum { MOST_QUEUES = 1 << 13 };

enum { FAMILIES = 1 << 16, PROBES = 32, COUNT_BITS = 24 };

/* A family's hash in the high bits, and how many members it has had in the low ones. */
static _Atomic uint64_t families[FAMILIES];

/* Returns false once the family has had `most` members, or if there is no room to count them. */
static bool join_family(uint64_t key, uint32_t most)
{
    uint64_t family = key >> COUNT_BITS << COUNT_BITS;

    for (uint64_t i = 0; i < PROBES; i++) {
        _Atomic uint64_t *slot = &families[(key + i) % FAMILIES];
        uint64_t word = 0;

        if (atomic_compare_exchange_strong(slot, &word, family + 1))
            return true;
        if ((word ^ family) >> COUNT_BITS == 0)
            return word - family < most && ++*slot - family <= most;
    }
    return false;
}

static bool take_one(_Atomic uint32_t *taken, uint32_t most)
{
    return *taken < most && ++*taken <= most;
}

static uint32_t add_name(const char *name)
{
    static _Atomic uint32_t taken;

    return intern_string(take_one(&taken, MOST_NAMES) ? name : "(other names)");
}

/* Apart, so that the usual call does not take its room on a stack that may be small. */
__attribute__((noinline)) static uint32_t add_name_or_pattern(const char *name)
{
    char pattern[NUMBERED_PATTERN_SIZE];

    if (!numbered_pattern(name, pattern) ||
        join_family(hash_bytes(pattern, strlen(pattern), RECORD_STRING), NUMBERED_MOST_NAMES))
        return add_name(name);

    uint32_t id = intern_find_string(pattern);

    return id ? id : add_name(pattern);
}

uint32_t bounded_name(const char *name)
{
    uint32_t id = intern_find_string(name);

    return id || !*name ? id : add_name_or_pattern(name);
}

uint32_t bounded_scope(struct record *scope)
{
    static _Atomic uint32_t taken;
    uint32_t id = intern_find_record(scope);

    if (id)
        return id;
    if (!take_one(&taken, MOST_SCOPES))
        scope->scope = (struct record_scope){.name = intern_string("(other ranges)")};
    return intern_record(scope);
}

uint32_t bounded_shape(struct record *shape)
{
    static atomic_bool has_said;
    uint64_t name = shape->shape.name;
    uint32_t id = intern_find_record(shape);

    if (id)
        return id;
    if (join_family(hash_bytes(&name, sizeof name, RECORD_SHAPE), MOST_SHAPES_OF_A_KERNEL))
        return intern_record(shape);
    if (!has_said && !atomic_exchange(&has_said, true))
        note_write(
            NOTE_OTHER,
            "a kernel was launched in over %d shapes; its launches in later ones are counted "
            "and timed, but have no grid or block",
            MOST_SHAPES_OF_A_KERNEL);
    shape->shape = (struct record_shape){.name = name, .label = shape->shape.label};
    return intern_record(shape);
}

/* Threads go first, so that short threads on a few streams cost the streams nothing. */
uint32_t bounded_queue(struct record *queue)
{
    static _Atomic uint32_t with_thread, without_thread;
    static atomic_bool has_said_threads, has_said_streams;
    uint32_t id = intern_find_record(queue);

    if (id || take_one(&with_thread, MOST_QUEUES))
        return id ? id : intern_record(queue);
    if (!has_said_threads && !atomic_exchange(&has_said_threads, true))
        note_write(NOTE_OTHER,
                   "over %d pairs of a thread and a stream gave the GPU work; the work of later "
                   "ones is put down to the thread that last called CUDA",
                   MOST_QUEUES);
    queue->queue.thread = 0;
    id = intern_find_record(queue);
    if (id || take_one(&without_thread, MOST_QUEUES))
        return id ? id : intern_record(queue);
    if (!has_said_streams && !atomic_exchange(&has_said_streams, true))
        note_write(NOTE_STREAMS_MERGED,
                   "over %d more streams had work; later ones all appear as stream %u", MOST_QUEUES,
                   STREAM_OTHERS);
    queue->queue = (struct record_queue){.device = queue->queue.device, .stream = STREAM_OTHERS};
    return intern_record(queue);
}
