#include "collector/annotations/ranges.h"

#include "collector/annotations/labels.h"
#include "collector/annotations/named_range.h"
#include "collector/annotations/started_ranges.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/shared_frames.h"
#include "common/util/heat.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum { MAX_DEPTH = 128 };

/* Pushes of one domain that found no room. Their pops must not end a range that did. */
struct ignored_pushes {
    struct ignored_pushes *next;
    const char *domain;
    size_t count;
};

/*
 * Each domain pushes and pops by itself, but work has one scope. So the domains' stacks are kept
 * interleaved, in the order of their pushes, and a pop can take a range out of the middle.
 */
struct pushed_ranges {
    size_t depth;
    struct enclosing_range root; /* the started range around the outermost pushed one */
    uint64_t root_checked_at;    /* started_ranges_ended, when the root was last known open */
    struct ignored_pushes *ignored;
    struct pushed_range {
        const char *domain;
        uint32_t work_scope; /* made of the ranges that are still open around it */
        struct named_range range;
    } open[MAX_DEPTH];
};

static atomic_bool was_too_deep;

static void disclose_ignored_pushes(void)
{
    static atomic_bool is_disclosed;

    if (was_too_deep && recorder_is_open() && !atomic_exchange(&is_disclosed, true))
        note_write(NOTE_OTHER,
                   "a thread had more than %d NVTX ranges pushed at once; the deeper ones are left "
                   "out, and their work counts for the range around them",
                   MAX_DEPTH);
}

static uint32_t scope_around(const struct pushed_ranges *stack, size_t index)
{
    return index ? stack->open[index - 1].work_scope : stack->root.scope;
}

COLD static void renew_scopes(struct pushed_ranges *stack, size_t first)
{
    for (size_t i = first; i < stack->depth; i++) {
        named_range_catch_up(&stack->open[i].range, scope_around(stack, i));
        stack->open[i].work_scope =
            named_range_scope(&stack->open[i].range, scope_around(stack, i));
    }
}

COLD static void check_root(struct pushed_ranges *stack)
{
    struct enclosing_range newest = started_ranges_newest();

    stack->root_checked_at = started_ranges_ended();
    if (!started_ranges_is_open(stack->root.token))
        stack->root = (struct enclosing_range){0};
    else if (!stack->root.scope && newest.token == stack->root.token)
        stack->root = newest;
    else
        return;
    renew_scopes(stack, 0);
}

/* Follows what other threads have done: opened the trace, or ended the range around ours. */
static void refresh(struct pushed_ranges *stack)
{
    bool is_behind = stack->open[0].range.early_name && recorder_is_open();

    if (stack->root.token && (is_behind || stack->root_checked_at != started_ranges_ended()))
        check_root(stack);
    if (is_behind)
        renew_scopes(stack, 0);
}

static void close_at(struct pushed_ranges *stack, size_t index)
{
    refresh(stack);

    struct pushed_range *pushed = &stack->open[index];
    struct named_range range = pushed->range;

    memmove(pushed, pushed + 1, (--stack->depth - index) * sizeof *pushed);
    named_range_close(&range);
    if (index < stack->depth)
        renew_scopes(stack, index);
}

static void close_own_ranges(void)
{
    struct pushed_ranges *stack = this_thread.ranges;
    struct ignored_pushes *ignored, *next;

    while (stack->depth)
        close_at(stack, stack->depth - 1);
    LL_FOREACH_SAFE(stack->ignored, ignored, next)
        free(ignored);
    this_thread.ranges = NULL;
    free(stack);
}

static struct ignored_pushes *ignored_in(const struct pushed_ranges *stack, const char *domain)
{
    struct ignored_pushes *ignored;

    LL_SEARCH_SCALAR(stack->ignored, ignored, domain, domain);
    return ignored;
}

static void ignore_push(struct pushed_ranges *stack, const char *domain)
{
    struct ignored_pushes *ignored = ignored_in(stack, domain);

    if (!ignored && (ignored = calloc(1, sizeof *ignored))) {
        ignored->domain = domain;
        LL_PREPEND(stack->ignored, ignored);
    }
    if (ignored)
        ignored->count++;
    was_too_deep = true;
    disclose_ignored_pushes();
}

void ranges_push(const char *domain, const char *name)
{
    struct pushed_ranges *stack = this_thread.ranges;

    if (!stack) {
        stack = this_thread.ranges = calloc(1, sizeof *stack);
        if (!stack)
            return;
        thread_at_end(close_own_ranges);
    }

    const struct ignored_pushes *ignored = ignored_in(stack, domain);

    if (stack->depth == MAX_DEPTH || (ignored && ignored->count)) {
        ignore_push(stack, domain);
        return;
    }
    if (stack->depth) {
        refresh(stack);
    } else {
        stack->root_checked_at = started_ranges_ended();
        stack->root = started_ranges_newest();
    }

    uint32_t parent = scope_around(stack, stack->depth);
    struct named_range range = named_range_open(domain, name, parent, 0);

    stack->open[stack->depth] = (struct pushed_range){domain, range.scope, range};
    stack->depth++;
}

void ranges_pop(const char *domain)
{
    struct pushed_ranges *stack = this_thread.ranges;
    struct ignored_pushes *ignored = stack ? ignored_in(stack, domain) : NULL;

    if (ignored && ignored->count) {
        ignored->count--;
        return;
    }
    for (size_t i = stack ? stack->depth : 0; i-- > 0;) {
        if (stack->open[i].domain == domain) {
            close_at(stack, i);
            return;
        }
    }
}

uint32_t ranges_current_scope(void)
{
    struct pushed_ranges *stack = this_thread.ranges;

    if (USUALLY(!stack || !stack->depth)) {
        uint32_t shared = shared_frames_scope(this_thread.shared_frames);

        return shared ? shared : started_ranges_newest().scope;
    }
    refresh(stack);
    return scope_around(stack, stack->depth);
}

void ranges_catch_up(void)
{
    started_ranges_catch_up();
    ranges_current_scope();
    labels_catch_up();
    disclose_ignored_pushes();
}
