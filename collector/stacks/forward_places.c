#include "collector/stacks/forward_places.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/stacks/python.h"
#include "collector/stacks/word_cache.h"
#include "common/util/heat.h"

#include <errno.h>
#include <string.h>

/* With the joint and the tag, a place's frames fill a stack. */
enum { DEPTH = PYTHON_MOST_FRAMES - 2, PLACES = 1 << FORWARD_PLACE_BITS, REREAD_PERIOD = 4096 };

static struct forward_place {
    uint32_t layer, depth, frames[DEPTH];
} places[PLACES];

static struct word_cache by_signature, by_content;

static _Thread_local struct {
    uint64_t signature;
    uint32_t place;
} last __attribute__((tls_model("initial-exec")));

static uint32_t add(const struct forward_place *place)
{
    static _Atomic uint32_t newest = FORWARD_UNKNOWN;
    uint64_t key = hash_bytes(place, sizeof *place, 0);
    uint32_t number = word_cache_find(&by_content, key);

    if (number)
        return number;
    if (newest >= PLACES || (number = ++newest) >= PLACES)
        return FORWARD_UNKNOWN;
    places[number] = *place;
    word_cache_keep(&by_content, key, number);
    return number;
}

COLD static uint32_t read_place(uint64_t signature)
{
    int saved = errno;
    struct forward_place place = {python_layer()};
    bool is_fleeting;

    place.depth = (uint32_t)python_frames(place.frames, DEPTH, &is_fleeting);

    uint32_t number = add(&place);

    word_cache_keep(&by_signature, signature, number);
    errno = saved;
    return number;
}

/*
 * An operator with no frames is itself backward work, which is to be differentiated again. Frames
 * are reread at times, since a reloaded module's code can take the old one's addresses.
 */
uint32_t forward_places_here(void)
{
    uint64_t signature = python_signature();

    if (SELDOM(!signature)) {
        uint32_t running = forward_places_running();

        return running ? running : FORWARD_UNKNOWN;
    }
    if (signature != last.signature) {
        last.signature = signature;
        last.place = word_cache_find(&by_signature, signature);
        if (SELDOM(!last.place || thread_sample(REREAD_PERIOD)))
            last.place = read_place(signature);
    }
    return last.place;
}

bool forward_places_is_at_last(void)
{
    return last.signature && last.signature == python_signature();
}

size_t forward_places_copy(uint32_t place, uint32_t *ids, size_t capacity)
{
    size_t depth = places[place].depth, kept = depth < capacity ? depth : capacity - 1;

    ids[0] = intern_record(&(struct record){
        RECORD_SCRIPT_FRAME, .script_frame = {.function = intern_string("(backward)"),
                                              .file = intern_string("<cuprof>")}});
    memcpy(ids + 1, places[place].frames + depth - kept, kept * sizeof *ids);
    return kept + 1;
}

uint32_t forward_places_layer(uint32_t place)
{
    return places[place].layer;
}
