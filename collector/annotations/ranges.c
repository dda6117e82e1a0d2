#include "collector/annotations/ranges.h"

#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPEN = 128, MAX_NAME = 512 };

struct open_nvtx_range {
    const char *domain;
    char *early_name; /* until the range is in the trace */
    uint64_t start;
    uint64_t token;
    uint32_t scope;
    bool opens_window;
};

struct range_stack {
    size_t depth;
    size_t overflow;
    struct open_nvtx_range open[MAX_OPEN];
};

static pthread_key_t thread_key;
static bool has_key;
static pthread_mutex_t started_lock = PTHREAD_MUTEX_INITIALIZER;
static struct range_stack started;
static _Atomic uint32_t started_scope; /* the newest started range encloses every thread's work */
static uint64_t last_token;

static void record_edge(const struct open_nvtx_range *range, uint64_t time, bool is_end)
{
    if (range->scope)
        recorder_write(&(struct record){RECORD_RANGE, .range = {.time = time,
                                                                .scope = range->scope,
                                                                .thread = thread_id(),
                                                                .is_end = is_end,
                                                                .token = range->token}});
}

__attribute__((noinline)) static void record_start(struct open_nvtx_range *range, const char *name,
                                                   uint32_t parent)
{
    range->scope = intern_record(
        &(struct record){RECORD_SCOPE, .scope = {.parent = parent, .name = intern_string(name)}});
    record_edge(range, range->start, false);
}

static uint32_t parent_of(const struct range_stack *stack, size_t index)
{
    if (stack == &started)
        return 0;
    return index ? stack->open[index - 1].scope : started_scope;
}

static void catch_up(struct range_stack *stack)
{
    if (!stack->depth || !stack->open[stack->depth - 1].early_name || !recorder_is_open())
        return;
    for (size_t i = 0; i < stack->depth; i++) {
        struct open_nvtx_range *range = &stack->open[i];

        if (range->early_name)
            record_start(range, range->early_name, parent_of(stack, i));
        free(range->early_name);
        range->early_name = NULL;
    }
}

static void open_range(struct range_stack *stack, const char *domain, const char *name,
                       uint64_t token)
{
    const char *wanted = process.settings.range;
    struct open_nvtx_range *range = &stack->open[stack->depth];
    char full[MAX_NAME];

    catch_up(stack);
    *range = (struct open_nvtx_range){.domain = domain, .token = token};
    range->opens_window = wanted && strcmp(name, wanted) == 0;
    if (domain) {
        snprintf(full, sizeof full, "%s:%s", domain, name);
        name = full;
        range->opens_window |= wanted && strcmp(name, wanted) == 0;
    }
    if (range->opens_window)
        window_enter_range();
    range->start = recorder_now();
    if (!recorder_is_open())
        range->early_name = strdup(name);
    else if (process.settings.level >= 2)
        record_start(range, name, parent_of(stack, stack->depth));
    stack->depth++;
}

static void finish_range(struct range_stack *stack, size_t index)
{
    struct open_nvtx_range *range = &stack->open[index];

    catch_up(stack);
    record_edge(range, recorder_now(), true);
    if (range->opens_window)
        window_leave_range();
    free(range->early_name);
    memmove(range, range + 1, (--stack->depth - index) * sizeof *range);
}

static void end_thread(void *argument)
{
    struct range_stack *stack = argument;

    while (stack->depth)
        finish_range(stack, stack->depth - 1);
    this_thread.ranges = NULL;
    free(stack);
}

static void create_key(void)
{
    has_key = pthread_key_create(&thread_key, end_thread) == 0;
}

void ranges_push(const char *domain, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct range_stack *stack = this_thread.ranges;

    if (!stack) {
        stack = this_thread.ranges = calloc(1, sizeof *stack);
        if (!stack)
            return;
        pthread_once(&once, create_key);
        if (has_key)
            pthread_setspecific(thread_key, stack);
    }
    if (stack->depth == MAX_OPEN)
        stack->overflow++;
    else
        open_range(stack, domain, name, 0);
}

void ranges_pop(const char *domain)
{
    struct range_stack *stack = this_thread.ranges;

    if (stack && stack->overflow) {
        stack->overflow--;
        return;
    }
    for (size_t i = stack ? stack->depth : 0; i-- > 0;) {
        if (stack->open[i].domain == domain) {
            finish_range(stack, i);
            return;
        }
    }
}

static void unlock_started(void)
{
    started_scope = started.depth ? started.open[started.depth - 1].scope : 0;
    pthread_mutex_unlock(&started_lock);
}

uint64_t ranges_start(const char *domain, const char *name)
{
    pthread_mutex_lock(&started_lock);

    uint64_t token = ++last_token;

    if (started.depth < MAX_OPEN)
        open_range(&started, domain, name, token);
    unlock_started();
    return token;
}

void ranges_end(uint64_t token)
{
    pthread_mutex_lock(&started_lock);
    for (size_t i = started.depth; i-- > 0;)
        if (started.open[i].token == token)
            finish_range(&started, i);
    unlock_started();
}

uint32_t ranges_current_scope(void)
{
    struct range_stack *stack = this_thread.ranges;

    if (!stack || !stack->depth)
        return atomic_load_explicit(&started_scope, memory_order_relaxed);
    catch_up(stack);
    return stack->open[stack->depth - 1].scope;
}

void ranges_catch_up(void)
{
    pthread_mutex_lock(&started_lock);
    catch_up(&started);
    unlock_started();
    ranges_current_scope();
}

void ranges_after_fork(void)
{
    started_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
