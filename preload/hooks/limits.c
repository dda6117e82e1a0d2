/* cudaDeviceSetLimit, for the limits that reserve device memory. */
#include "collector/recording/recorder.h"
#include "collector/stacks/stack.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/hooks/allocations.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/stack_limit.h"

_Static_assert((int)LIMIT_STACK == CU_LIMIT_STACK_SIZE &&
                   (int)LIMIT_PRINTF == CU_LIMIT_PRINTF_FIFO_SIZE &&
                   (int)LIMIT_HEAP == CU_LIMIT_MALLOC_HEAP_SIZE,
               "the trace numbers these as the driver does");

CUresult hook_set_limit(struct hooked_call *call)
{
    CUlimit kind = (CUlimit)call_word(call, 1);
    size_t before, after;

    if ((unsigned)kind >= LIMIT_KINDS || !driver.context_limit ||
        driver.context_limit(&before, kind) != CUDA_SUCCESS || before == call_word(call, 2))
        return hook_timed(call);
    allocations_sample_usage();

    CUresult result = hook_timed(call);

    /* The driver may round the value. */
    if (result != CUDA_SUCCESS || driver.context_limit(&after, kind) != CUDA_SUCCESS)
        return result;

    struct known_context context = contexts_current();

    if (kind == CU_LIMIT_STACK_SIZE)
        stack_limit_note(context.id, after);
    recorder_write(&(struct record){RECORD_LIMIT, .limit = {.time = recorder_now(),
                                                            .kind = kind,
                                                            .value = after,
                                                            .former = before,
                                                            .device = (uint64_t)context.device,
                                                            .context = context.id,
                                                            .stack = stack_capture()}});
    allocations_sample_usage();
    if (kind != CU_LIMIT_STACK_SIZE)
        allocations_expect_growth();
    return result;
}
