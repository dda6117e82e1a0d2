#include "collector/annotations/started_ranges.h"

#include "collector/annotations/named_range.h"
#include "collector/recording/recorder.h"
#include "common/util/address_tree.h"
#include "common/util/heat.h"
#include "common/util/lock.h"

#include <stdlib.h>

/* Tokens count up, so in a tree of ranges of one token each, the last is the newest. */
struct started_range {
    struct address_range place;
    struct named_range range;
};

static struct lock lock;
static struct address_tree by_token;
static _Atomic uint64_t last_token, ended;
HOT_DATA static _Atomic uint64_t newest; /* token * TRACE_MAX_IDS + scope */

static void release_lock(void)
{
    const struct started_range *last = address_tree_last(&by_token);

    atomic_store_explicit(&newest, last ? last->range.token * TRACE_MAX_IDS + last->range.scope : 0,
                          memory_order_relaxed);
    lock_release(&lock);
}

static void count_loss(void)
{
    recorder_progress()->lost[LOSS_OTHER]++;
}

uint64_t started_ranges_start(const char *domain, const char *name)
{
    struct started_range *started = malloc(sizeof *started);
    uint64_t token = ++last_token;

    if (!started) {
        count_loss();
        return token;
    }
    started->place = (struct address_range){.start = token, .size = 1};
    started->range = named_range_open(domain, name, 0, token);

    bool is_early = started->range.early_name;

    if (!lock_take(&lock)) {
        count_loss();
        named_range_close(&started->range);
        free(started);
        return token;
    }
    address_tree_insert(&by_token, &started->place);
    release_lock();
    /* The trace may have opened since the range did. */
    if (is_early && recorder_is_open())
        started_ranges_catch_up();
    return token;
}

void started_ranges_end(uint64_t token)
{
    if (!lock_take(&lock)) {
        count_loss();
        return;
    }

    struct started_range *started =
        token <= last_token ? address_tree_find(&by_token, token, 1) : NULL;

    if (started)
        address_tree_remove(&by_token, &started->place);
    release_lock();
    if (!started)
        return;
    ended++;
    named_range_catch_up(&started->range, 0);
    named_range_close(&started->range);
    free(started);
}

struct enclosing_range started_ranges_newest(void)
{
    uint64_t both = atomic_load_explicit(&newest, memory_order_relaxed);

    return (struct enclosing_range){both / TRACE_MAX_IDS, (uint32_t)(both % TRACE_MAX_IDS)};
}

bool started_ranges_is_open(uint64_t token)
{
    if (!lock_take(&lock))
        return false;

    bool is_open = address_tree_find(&by_token, token, 1);

    lock_release(&lock);
    return is_open;
}

uint64_t started_ranges_ended(void)
{
    return ended;
}

/* Copies the first range past `token`, and takes over its early name. The copy's token is 0 if
 * none. */
static struct named_range take_next(uint64_t token)
{
    struct named_range copy = {0};

    if (!lock_take(&lock))
        return copy;

    struct started_range *started = address_tree_first_from(&by_token, token + 1);

    if (started) {
        copy = started->range;
        started->range.early_name = NULL;
    }
    lock_release(&lock);
    return copy;
}

/* Returns false if the range has ended meanwhile. */
static bool put_back(const struct named_range *copy)
{
    if (!lock_take(&lock))
        return false;

    struct started_range *started = address_tree_find(&by_token, copy->token, 1);

    if (started)
        started->range = *copy;
    release_lock();
    return started;
}

void started_ranges_catch_up(void)
{
    for (struct named_range copy = take_next(0); copy.token; copy = take_next(copy.token)) {
        if (!copy.early_name)
            continue;
        named_range_catch_up(&copy, 0);
        if (!put_back(&copy)) {
            /* Whoever ended it has seen to the window, but had no scope for the last record. */
            copy.opens_window = false;
            named_range_close(&copy);
        }
    }
}

/* If another thread was changing the tree, the child cannot trust it. */
void started_ranges_after_fork(void)
{
    if (lock_reopen_after_fork(&lock)) {
        by_token = (struct address_tree){0};
        newest = 0;
    }
}
