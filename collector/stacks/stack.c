#include "collector/stacks/stack.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/forward_places.h"
#include "collector/stacks/layers.h"
#include "collector/stacks/likely.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/python.h"
#include "collector/stacks/shared_frames.h"
#include "collector/stacks/stack_memo.h"
#include "collector/stacks/unwind.h"
#include "common/trace/codec.h"
#include "common/util/heat.h"
#include "common/util/patience.h"

#include <stdlib.h>

#define FORK_WAITS_NS (200 * NS_PER_MS)
#define UNWINDER_WAITS_NS (20 * NS_PER_MS)

/* The linker's names for the two ends of this library's code. */
extern const char library_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char library_end[] __asm__("__etext") __attribute__((visibility("hidden")));

static atomic_uint unwinding, forking;
static atomic_uint forks_begun, fork_given_up_on;
static _Thread_local bool is_unwinding __attribute__((tls_model("initial-exec")));

/*
 * A fork may itself be waiting for this thread: a library's pthread_atfork handler can want a lock
 * under which the library allocates. So the wait is short, and is made only once for each fork.
 */
bool stack_begin_unwinding(void)
{
    struct patience patience = {UNWINDER_WAITS_NS};

    for (unwinding++; forking; unwinding++) {
        unsigned current = forks_begun;

        unwinding--;
        if (fork_given_up_on == current || !patience_nap(&patience)) {
            fork_given_up_on = current;
            return false;
        }
    }
    is_unwinding = true;
    return true;
}

void stack_end_unwinding(void)
{
    if (!is_unwinding)
        return;
    is_unwinding = false;
    unwinding--;
}

/* A signal handler may fork while its own thread is unwinding, so that thread is not waited for. */
void stack_before_fork(void)
{
    struct patience patience = {FORK_WAITS_NS};

    forks_begun++;
    forking++;
    while (unwinding > is_unwinding && patience_nap(&patience))
        continue;
}

void stack_after_fork_in_parent(void)
{
    forking--;
}

void stack_after_fork_in_child(void)
{
    forking = 0;
    unwinding = is_unwinding;
}

static uint32_t define(uint64_t key, struct stack_parts *parts)
{
    struct {
        uint32_t module[STACK_NATIVE_DEPTH];
        uint8_t bytes[(STACK_NATIVE_DEPTH + STACK_SCRIPT_DEPTH) * 2 * CODEC_MAX_NUMBER];
    } *scratch = malloc(sizeof *scratch);
    uintptr_t *address = parts->addresses;

    if (!scratch)
        return 0;
    modules_locate(address, scratch->module, parts->depth);

    uint8_t *end = scratch->bytes;

    for (size_t i = 0; i < parts->depth; i++) {
        uint32_t module = scratch->module[i];

        end = codec_put_number(end, module ? FRAME_MODULE_BASE + module : FRAME_NO_MODULE);
        end = codec_put_number(end, address[i]);
    }
    for (size_t i = 0; i < parts->script_depth; i++)
        end = codec_put_number(codec_put_number(end, FRAME_SCRIPT), parts->script[i]);

    uint32_t id =
        intern_add(key, &(struct record){RECORD_STACK, .size = (uint32_t)(end - scratch->bytes),
                                         .data = scratch->bytes});

    free(scratch);
    return id;
}

uint32_t stack_define(struct stack_parts *parts)
{
    uint64_t key = hash_bytes(parts->addresses, parts->depth * sizeof *parts->addresses,
                              RECORD_STACK + (modules_generation() << 8));

    if (parts->script_depth)
        key = hash_bytes(parts->script, parts->script_depth * sizeof *parts->script, key);

    uint32_t id = intern_find(key);

    return id ? id : define(key, parts);
}

/* They go before the stack is hashed, so that it has one id by whichever way it was taken. */
static uint32_t define_without_own_frames(struct stack_parts *parts)
{
    uintptr_t *address = parts->addresses;
    size_t kept = 0;

    for (size_t i = 0; i < parts->depth; i++)
        if (address[i] < (uintptr_t)library_start || address[i] >= (uintptr_t)library_end)
            address[kept++] = address[i];
    parts->depth = kept;
    return stack_define(parts);
}

/* Its own frames, and then those of the thread that it works for. */
static size_t own_script(uint32_t *ids, size_t capacity, bool *is_fleeting)
{
    size_t depth = python_frames(ids, capacity, is_fleeting);

    if (this_thread.shared_frames)
        depth += shared_frames_copy(this_thread.shared_frames, ids + depth, capacity - depth);
    return depth;
}

/* The forward operator's frames take the place of those that started the backward pass. */
static size_t backward_script(uint32_t forward, uint32_t *ids, size_t capacity, bool *is_fleeting)
{
    size_t depth = python_frames_until("_engine_run_backward", ids, capacity / 2, is_fleeting);

    return depth + forward_places_copy(forward, ids + depth, capacity - depth);
}

/*
 * A layer that the backward pass runs again has that work. One that is part of no model, such as a
 * compiler's graph of the pass, works for the forward operator's.
 */
static uint32_t layer_at_work(uint32_t forward)
{
    uint32_t own = python_layer(), forwards = forward_places_layer(forward);

    return own && !(forwards && layers_is_model(own)) ? own : forwards;
}

/* Returns whether the frames are fleeting. In a model's work, the last is a tag. */
static bool take_script(struct stack_parts *parts)
{
    uint32_t forward = forward_places_running(), layer = layer_at_work(forward);
    enum model_phase phase = forward                                ? PHASE_BACKWARD
                             : layer || forward_places_is_at_last() ? PHASE_FORWARD
                                                                    : PHASE_OTHER;
    size_t capacity = STACK_SCRIPT_DEPTH - (phase != PHASE_OTHER);
    bool is_fleeting;

    parts->script_depth = forward > FORWARD_UNKNOWN
                              ? backward_script(forward, parts->script, capacity, &is_fleeting)
                              : own_script(parts->script, capacity, &is_fleeting);
    if (phase != PHASE_OTHER && parts->script_depth)
        parts->script[parts->script_depth++] = intern_record(&(struct record){
            RECORD_SCRIPT_FRAME, .script_frame = {.layer = layer, .phase = phase}});
    return is_fleeting;
}

COLD static uint32_t unwind_own(const void *frame, uint64_t place)
{
    struct stack_parts parts;
    bool is_fleeting = take_script(&parts);

    if (!stack_begin_unwinding())
        return 0;

    int depth = unwind_backtrace((void **)parts.addresses, STACK_NATIVE_DEPTH);

    parts.depth = (size_t)depth;

    uint32_t id = depth > 0 ? define_without_own_frames(&parts) : 0;

    /* The shared frames may have changed meanwhile. */
    if (id && !is_fleeting && (!this_thread.shared_frames || place == likely_place(frame)))
        stack_memo_note(frame, place, id, parts.script_depth > 0);
    stack_end_unwinding();
    return id;
}

/* A reloaded Python module's code can take the old one's addresses, so its stacks are rechecked. */
HOT uint32_t stack_capture(void)
{
    enum { RECHECK_PERIOD = 256 };
    const void *frame = __builtin_frame_address(0);
    uint64_t place = likely_place(frame);
    bool is_due = place != (uintptr_t)frame && thread_sample(RECHECK_PERIOD);
    uint32_t id = is_due ? 0 : stack_memo_find(frame, place);

    if (!id)
        id = unwind_own(frame, place);
    /* No tail call: the memo counts from this frame. */
    atomic_signal_fence(memory_order_seq_cst);
    return id;
}

uint32_t stack_of_address(uintptr_t address)
{
    /* Frames hold return addresses, which readers take one from. */
    struct stack_parts parts = {{address + 1}, .depth = 1};

    if (!stack_begin_unwinding())
        return 0;

    uint32_t id = define_without_own_frames(&parts);

    stack_end_unwinding();
    return id;
}
