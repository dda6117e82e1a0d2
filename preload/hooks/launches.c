/* Kernel launches. */
#include "collector/cupti/origins.h"
#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "collector/recording/trail.h"
#include "collector/recording/window.h"
#include "collector/stacks/likely.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/deep/uses.h"
#include "preload/driver/contexts.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/submit.h"
#include "preload/light/light.h"

/* A stack costs several times as much as a timing, and one with Python's frames more again. */
enum { STACK_PERIOD = 64, LIGHT_DIVISOR = 16, PYTHON_DIVISOR = 4, LIGHT_FIRST_PERIOD = 4 };

/* What the trail keeps of a launch. */
struct usual_launch {
    uint32_t stack, name;
    struct light_usual light;
};

_Static_assert(sizeof(struct usual_launch) <= TRAIL_NOTE_SIZE, "it is a note on the trail");

/* Also times the call, which tells the report what tracing costs. */
static CUresult submit_with_stack(struct hooked_call *call, struct origin *origin,
                                  struct repeatable *kernel, uint64_t key)
{
    uint64_t entered = origin->time;

    origin->stack = stack_capture();
    likely_note(key, origin->stack);

    uint64_t start = recorder_now();
    CUresult result = submit(call, origin, kernel);

    recorder_write(
        &(struct record){RECORD_LAUNCH_COST, .launch_cost = {.time = entered,
                                                             .duration = recorder_now() - start,
                                                             .own = start - entered,
                                                             .thread = origin->thread}});
    return result;
}

static bool wants_stack(const void *function)
{
    return process.settings.deep ||
           (origins_is_first_launch(function) &&
            (!process.settings.light || thread_sample(LIGHT_FIRST_PERIOD)));
}

/* Not COLD: a program that never repeats a launch always comes here. */
__attribute__((noinline)) static CUresult launch_anew(struct hooked_call *call,
                                                      struct origin *origin,
                                                      struct repeatable *kernel,
                                                      struct likely_call at, bool is_retake)
{
    void *function = kernel->launch.handle;
    uint64_t key = likely_key(at.place, (uintptr_t)function);

    origin->stack = wants_stack(function) || is_retake ? 0 : likely_find(key);
    origin->is_stack_likely = origin->stack;
    kernel->usual = (struct light_usual){0};

    CUresult result =
        origin->stack ? submit(call, origin, kernel) : submit_with_stack(call, origin, kernel, key);

    if (result != CUDA_SUCCESS)
        return result;
    if (!at.note && origin->is_stack_likely && (kernel->usual.era || !light_is_on()))
        at.note = trail_add(at.key);
    if (at.note)
        *(struct usual_launch *)at.note =
            (struct usual_launch){origin->stack, origin->name, kernel->usual};
    return result;
}

/* CUPTI tells a launch's shape, stream and context. Without it, they are part of the key. */
static uint64_t hash_kernel(const struct repeatable *kernel, bool is_light)
{
    if (SELDOM(!is_light))
        return likely_key(0, (uintptr_t)kernel->launch.handle);

    struct {
        struct light_launch launch;
        CUstream stream;
        CUcontext context;
    } parts = {kernel->launch, kernel->stream, contexts_current_of_several()};

    return hash_bytes(&parts, sizeof parts, 0);
}

static CUresult launch_recorded(struct hooked_call *call, struct origin *origin,
                                struct repeatable *kernel)
{
    bool is_light = light_is_on();
    struct likely_call at =
        likely_follow_launch(this_thread.hook_frame, hash_kernel(kernel, is_light));
    bool is_retake = thread_sample(STACK_PERIOD * (process.settings.light ? LIGHT_DIVISOR : 1U) *
                                   (python_is_present() ? PYTHON_DIVISOR : 1U));
    const struct usual_launch *usual = at.note;
    CUresult result;

    if (SELDOM(!usual) || SELDOM(!usual->stack) || SELDOM(is_retake))
        return launch_anew(call, origin, kernel, at, is_retake);
    origin->stack = usual->stack;
    origin->name = usual->name;
    origin->is_stack_likely = true;
    if (SELDOM(!is_light))
        return submit(call, origin, kernel);
    return USUALLY(submit_repeat(call, origin, &usual->light, kernel->stream, 0, &result))
               ? result
               : launch_anew(call, origin, kernel, at, false);
}

static CUresult launch(struct hooked_call *call, struct repeatable *kernel)
{
    if (SELDOM(!submit_is_recorded()))
        return submit(call, NULL, NULL);

    struct origin *origin = &this_thread.origin;

    submit_origin(origin, kernel->stream);
    if (SELDOM(origin->is_hidden))
        return submit(call, origin, NULL);
    kernel->launch.label = origin->label;
    return launch_recorded(call, origin, kernel);
}

/* An extended launch has a configuration in place of plain arguments. */
static bool read_launch(const struct hooked_call *call, struct repeatable *kernel)
{
    const CUlaunchConfig *config = call_pointer(call, 1);

    if (USUALLY(call->entry->stream)) {
        kernel->launch =
            (struct light_launch){call_pointer(call, 1),
                                  {(uint32_t)call_word(call, 2), (uint32_t)call_word(call, 3),
                                   (uint32_t)call_word(call, 4)},
                                  {(uint32_t)call_word(call, 5), (uint32_t)call_word(call, 6),
                                   (uint32_t)call_word(call, 7)},
                                  (uint32_t)call_word(call, 8)};
        kernel->stream = call_stream(call);
    } else if (config) {
        kernel->launch =
            (struct light_launch){call_pointer(call, 2),
                                  {config->gridDimX, config->gridDimY, config->gridDimZ},
                                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                                  config->sharedMemBytes};
        kernel->stream = call_resolve_stream(call, config->hStream);
    }
    return call->entry->stream || config;
}

HOT CUresult hook_launch(struct hooked_call *call)
{
    struct repeatable kernel;

    if (!read_launch(call, &kernel))
        return submit(call, NULL, NULL);

    CUresult result = launch(call, &kernel);

    if (SELDOM(process.settings.deep) && result == CUDA_SUCCESS)
        deep_use_arguments(kernel.launch.handle, call_pointer(call, call->entry->source),
                           call_pointer(call, call->entry->options));
    return result;
}

/* Work whose kernel and arguments cannot be read from the call. It must still pass the gate. */
CUresult hook_other_work(struct hooked_call *call)
{
    if (process.settings.deep)
        deep_use_unknown();

    CUresult result = submit(call, NULL, NULL);

    if (result == CUDA_SUCCESS && light_is_on() && window_is_open(recorder_now()))
        recorder_progress()->lost[LOSS_GPU]++;
    return result;
}
