/* Kernel launches. */
#include "collector/cupti/origins.h"
#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "collector/recording/trail.h"
#include "collector/recording/window.h"
#include "collector/stacks/likely.h"
#include "collector/stacks/own_code.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/deep/uses.h"
#include "preload/driver/contexts.h"
#include "preload/frameworks/kokkos.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/submit.h"
#include "preload/light/light.h"

/* How seldom a launching call is timed, and a likely stack is taken again. */
enum { STACK_PERIOD = 64, LIGHT_DIVISOR = 16, PYTHON_DIVISOR = 4, LIGHT_FIRST_PERIOD = 4 };

/* In place of a likely stack: Python's frames do not tell this call's lines apart. */
#define NEVER_LIKELY UINT32_MAX

/* What the trail keeps of a launch. */
struct usual_launch {
    uint32_t stack, name;
    struct light_usual light;
};

_Static_assert(sizeof(struct usual_launch) <= TRAIL_NOTE_SIZE, "it is a note on the trail");

/* The stack has just been taken. The time of that and of the call tells what tracing costs. */
static CUresult submit_timed(struct hooked_call *call, struct origin *origin,
                             struct repeatable *kernel)
{
    uint64_t entered = origin->time, start = recorder_now();
    CUresult result = submit(call, origin, kernel);

    recorder_write(
        &(struct record){RECORD_LAUNCH_COST, .launch_cost = {.time = entered,
                                                             .duration = recorder_now() - start,
                                                             .own = start - entered,
                                                             .thread = origin->thread}});
    return result;
}

static bool is_in_sample(const void *function)
{
    return process.settings.deep ||
           (origins_is_first_launch(function) &&
            (!process.settings.light || thread_sample(LIGHT_FIRST_PERIOD)));
}

/* Returns false, with nothing launched, if the launch must take the long way after all. */
__attribute__((always_inline)) static inline bool
repeat(struct hooked_call *call, struct origin *origin, struct repeatable *kernel,
       const struct usual_launch *usual, CUresult *result)
{
    origin->name = usual->name;
    if (USUALLY(light_is_on()))
        return !kernel->may_start_early &&
               submit_repeat(call, origin, &usual->light, kernel->stream, 0, result);
    *result = submit(call, origin, kernel);
    return true;
}

/* Launches, and keeps on the trail what a repeat needs. */
static CUresult submit_and_note(struct hooked_call *call, struct origin *origin,
                                struct repeatable *kernel, struct likely_call at, bool is_timed)
{
    kernel->usual = (struct light_usual){0};

    CUresult result = is_timed ? submit_timed(call, origin, kernel) : submit(call, origin, kernel);

    if (result != CUDA_SUCCESS)
        return result;
    if (!at.note && !is_timed && (kernel->usual.era || !light_is_on()))
        at.note = trail_add(at.key);
    if (at.note)
        *(struct usual_launch *)at.note =
            (struct usual_launch){origin->stack, origin->name, kernel->usual};
    return result;
}

/* Only return addresses tell native lines apart, so every launch has its stack recognized. */
__attribute__((noinline)) static CUresult launch_native(struct hooked_call *call,
                                                        struct origin *origin,
                                                        struct repeatable *kernel, uint64_t subject,
                                                        bool is_retake)
{
    origin->stack = stack_capture();
    origin->is_stack_likely = false;

    uint64_t key = likely_key(origin->stack, subject);
    struct likely_call at = {.key = key, .note = trail_follow(key)};
    CUresult result;

    if (at.note && !is_retake && repeat(call, origin, kernel, at.note, &result))
        return result;
    return submit_and_note(call, origin, kernel, at,
                           is_retake || is_in_sample(kernel->launch.handle));
}

/* Not COLD: a program that never repeats a launch always comes here. */
__attribute__((noinline)) static CUresult launch_anew(struct hooked_call *call,
                                                      struct origin *origin,
                                                      struct repeatable *kernel, uint64_t subject,
                                                      struct likely_call at, bool is_retake)
{
    void *function = kernel->launch.handle;
    uint64_t key = likely_key(at.place, (uintptr_t)function);
    uint32_t stack = likely_find(key);

    if (!stack && own_code_is_calling())
        likely_note(key, stack = NEVER_LIKELY);
    if (stack == NEVER_LIKELY)
        return launch_native(call, origin, kernel, subject, is_retake);
    origin->is_stack_likely = !is_in_sample(function) && !is_retake && stack;
    origin->stack = origin->is_stack_likely ? stack : stack_capture();
    if (!origin->is_stack_likely)
        likely_note(key, origin->stack);
    return submit_and_note(call, origin, kernel, at, !origin->is_stack_likely);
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
    uint64_t subject = hash_kernel(kernel, light_is_on());
    bool is_python = python_is_present();
    bool is_retake = thread_sample(STACK_PERIOD * (process.settings.light ? LIGHT_DIVISOR : 1U) *
                                   (is_python ? PYTHON_DIVISOR : 1U));

    if (SELDOM(!is_python))
        return launch_native(call, origin, kernel, subject, is_retake);

    struct likely_call at = likely_follow_launch(this_thread.hook_frame, subject);
    const struct usual_launch *usual = at.note;
    CUresult result;

    if (SELDOM(!usual) || SELDOM(!usual->stack) || SELDOM(is_retake))
        return launch_anew(call, origin, kernel, subject, at, is_retake);
    origin->stack = usual->stack;
    origin->is_stack_likely = true;
    return USUALLY(repeat(call, origin, kernel, usual, &result))
               ? result
               : launch_anew(call, origin, kernel, subject, at, false);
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

static bool may_start_early(const CUlaunchConfig *config)
{
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed)
            return true;
    return false;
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
        kernel->may_start_early = false;
    } else if (config) {
        kernel->launch =
            (struct light_launch){call_pointer(call, 2),
                                  {config->gridDimX, config->gridDimY, config->gridDimZ},
                                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                                  config->sharedMemBytes};
        kernel->stream = call_resolve_stream(call, config->hStream);
        kernel->may_start_early = !process.settings.light && may_start_early(config);
    }
    return call->entry->stream || config;
}

HOT CUresult hook_launch(struct hooked_call *call)
{
    struct repeatable kernel;

    if (SELDOM(kokkos_is_watched))
        kokkos_look_for_tool();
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
