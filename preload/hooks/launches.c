/* Kernel launches. */
#include "collector/cupti/origins.h"
#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "collector/recording/window.h"
#include "collector/stacks/likely.h"
#include "collector/stacks/own_code.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/deep/uses.h"
#include "preload/frameworks/kokkos.h"
#include "preload/hooks/arguments.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/submit.h"
#include "preload/light/light.h"

/* How seldom a launching call is timed, and a likely stack is taken again. */
enum { STACK_PERIOD = 64, LIGHT_DIVISOR = 16, PYTHON_DIVISOR = 4, LIGHT_FIRST_PERIOD = 4 };

/* In place of a likely stack: Python's frames do not tell this call's lines apart. */
#define NEVER_LIKELY UINT32_MAX

/* The stack has just been taken. The time of that and of the call tells what tracing costs. */
static CUresult submit_timed(struct hooked_call *call, struct origin *origin,
                             const struct submitted *kernel)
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

/*
 * Only return addresses tell native lines apart, so a launch from the user's own native code always
 * has its stack taken. Once a kernel's first launches are past, its name is kept as the note.
 */
static CUresult launch_recorded(struct hooked_call *call, struct origin *origin,
                                const struct submitted *kernel)
{
    const void *function = kernel->launch.handle;
    bool is_python = python_is_present();
    bool is_retake = thread_sample(STACK_PERIOD * (process.settings.light ? LIGHT_DIVISOR : 1U) *
                                   (is_python ? PYTHON_DIVISOR : 1U));
    struct likely_call known = is_python
                                   ? likely_find_launch(this_thread.hook_frame, function, is_retake)
                                   : likely_find(hash_pair((uintptr_t)function, 0));
    bool is_timed = is_retake || (!known.stack && is_in_sample(function));

    origin->is_stack_likely = known.stack && known.stack != NEVER_LIKELY && !is_timed;
    origin->stack = origin->is_stack_likely ? known.stack : stack_capture();
    origin->name = is_timed ? 0 : known.note;

    CUresult result = is_timed ? submit_timed(call, origin, kernel) : submit(call, origin, kernel);

    if (result == CUDA_SUCCESS && (known.stack ? is_retake : !is_timed)) {
        bool is_own =
            known.stack ? known.stack == NEVER_LIKELY : !is_python || own_code_is_calling();

        likely_keep(
            (struct likely_call){known.key, is_own ? NEVER_LIKELY : origin->stack, origin->name});
    }
    return result;
}

static CUresult launch(struct hooked_call *call, struct submitted *kernel)
{
    if (SELDOM(!submit_is_recorded()))
        return submit(call, NULL, NULL);

    struct origin *origin = &this_thread.origin;

    submit_origin(origin, kernel->stream);
    submit_take_product(origin, kernel->stream);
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
static bool read_launch(const struct hooked_call *call, struct submitted *kernel)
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
        kernel->may_start_early = !process.settings.light && may_start_early(config);
    }
    return call->entry->stream || config;
}

HOT CUresult hook_launch(struct hooked_call *call)
{
    struct submitted kernel = {0};

    if (SELDOM(kokkos_is_watched))
        kokkos_look_for_tool();
    if (!read_launch(call, &kernel))
        return submit(call, NULL, NULL);

    CUresult result = launch(call, &kernel);

    if (SELDOM(process.settings.deep) && result == CUDA_SUCCESS)
        deep_use_arguments(kernel.launch.handle, call_pointer(call, call->entry->source),
                           call_pointer(call, call->entry->options));
    if (SELDOM(arguments_are_wanted(&kernel.launch)) && result == CUDA_SUCCESS &&
        submit_is_recorded())
        arguments_sample(&kernel.launch, call_pointer(call, call->entry->source),
                         call_pointer(call, call->entry->options));
    return result;
}

/* Work whose kernel and arguments cannot be read from the call. It must still pass the interlock.
 */
CUresult hook_other_work(struct hooked_call *call)
{
    if (process.settings.deep)
        deep_use_unknown();

    CUresult result = submit(call, NULL, NULL);

    if (result == CUDA_SUCCESS && light_is_on() && window_is_open(recorder_now()))
        recorder_progress()->lost[LOSS_GPU]++;
    return result;
}
