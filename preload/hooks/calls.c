/* Calls that are only timed: those that can be slow, polling, and dependencies between streams. */
#include "preload/hooks/calls.h"

#include "collector/annotations/ranges.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/deep/sampled_copies.h"
#include "preload/driver/interlock.h"
#include "preload/hooks/hooks.h"
#include "preload/light/channels.h"
#include "preload/light/light.h"
#include "preload/light/shapes.h"
#include "preload/pool/cache.h"

#include <stdio.h>
#include <string.h>

/* Fewer queries, or ones further apart, are a program that looks up from its work now and then. */
enum { FEWEST_POLLS = 3 };

#define LONGEST_POLL_INTERVAL_NS (2 * NS_PER_MS)
#define SHORTEST_UNFINISHED_POLLING_NS (200 * NS_PER_US)
#define SLOW_NS (5 * NS_PER_US)

static bool calls_are_wanted(uint64_t start)
{
    return process.settings.level >= 2 && window_is_open(start);
}

/* Without the suffix that gives its version. */
static uint32_t intern_name(const struct hooked_call *call)
{
    char name[64];

    snprintf(name, sizeof name, "%.*s", (int)strcspn(call->entry->name, "_"), call->entry->name);
    return intern_string(name);
}

static void write_call(const struct hooked_call *call, enum api api, uint64_t start, uint64_t end,
                       uint32_t stack, uint64_t own_ns)
{
    recorder_write(
        &(struct record){RECORD_CALL, .call = {.time = start,
                                               .duration = end - start,
                                               .api = api,
                                               .stack = stack,
                                               .thread = thread_id(),
                                               .scope = ranges_current_scope(),
                                               .name = api == API_CAPTURE ? 0 : intern_name(call),
                                               .own = own_ns}});
}

void calls_write(const struct hooked_call *call, enum api api, uint64_t start, uint64_t end,
                 uint32_t stack)
{
    write_call(call, api, start, end, stack, recorder_now() - end);
}

COLD void calls_record(const struct hooked_call *call, enum api api, uint64_t start)
{
    uint64_t end = recorder_now();

    if (calls_are_wanted(start))
        calls_write(call, api, start, end, stack_capture());
}

void calls_record_if_slow(const struct hooked_call *call, enum api api, uint64_t start,
                          uint64_t end)
{
    if (end - start >= SLOW_NS)
        calls_record(call, api, start);
}

COLD static void note_handles(const struct entry_point *entry)
{
    if (entry->api == API_UNLOAD)
        shapes_forget();
    else if (strstr(entry->name, "StreamCreate"))
        channels_note_new_stream();
    else
        return;
    light_forget_handles();
}

HOT CUresult hook_timed(struct hooked_call *call)
{
    uint64_t start = recorder_now();
    CUresult result = cache_forward(call);
    uint64_t end = recorder_now();

    if (call->entry->api == API_UNLOAD || call->entry->api == API_CREATE)
        note_handles(call->entry);
    if (call->entry->api == API_UNLOAD) /* a part of the cost of loading again, however quick */
        calls_record(call, API_UNLOAD, start);
    else
        calls_record_if_slow(call, call->entry->api, start, end);
    return result;
}

static void end_polling(const struct hooked_call *call, struct polling *polling)
{
    if (polling->count >= FEWEST_POLLS && calls_are_wanted(polling->start))
        write_call(call, API_POLL, polling->start, polling->last, polling->stack, 0);
    polling->count = 0;
}

/* A library's own thread that watches events gives the GPU no work, and keeps nothing waiting. */
CUresult hook_poll(struct hooked_call *call)
{
    struct polling *polling = &this_thread.polling;
    CUresult result = call_forward(call);

    if (!this_thread.last_submit_ns || (result != CUDA_ERROR_NOT_READY && !polling->count))
        return result;

    uint64_t now = recorder_now();

    if (polling->start < this_thread.last_submit_ns)
        polling->count = 0;

    /* A pause, as when the thread loses its processor, does not undo the wait before it. */
    if (now - polling->last > LONGEST_POLL_INTERVAL_NS) {
        if (polling->last - polling->start < SHORTEST_UNFINISHED_POLLING_NS)
            polling->count = 0;
        end_polling(call, polling);
    }
    if (!polling->count)
        *polling = (struct polling){.start = now};
    polling->last = now;
    if (result != CUDA_ERROR_NOT_READY) {
        end_polling(call, polling);
        sampled_after_wait();
    } else if (polling->count < FEWEST_POLLS && ++polling->count == FEWEST_POLLS) {
        polling->stack = stack_capture();
    }
    return result;
}

/* These are frequent and quick, so they get no stack. `target` is the event, and `source` the
 * stream. */
CUresult hook_dependency(struct hooked_call *call)
{
    uint64_t start = recorder_now();
    CUresult result = cache_forward(call);

    if (result == CUDA_SUCCESS && call->entry->api == API_EVENT_RECORD)
        light_note_event(call_stream(call));
    if (result == CUDA_SUCCESS && calls_are_wanted(start) &&
        !interlock_is_capturing(call_stream(call)))
        recorder_write(
            &(struct record){RECORD_CALL, .call = {.time = start,
                                                   .duration = recorder_now() - start,
                                                   .api = call->entry->api,
                                                   .thread = thread_id(),
                                                   .target = call_word(call, call->entry->target),
                                                   .source = (uintptr_t)call_stream(call)}});
    return result;
}
