#include "preload/hooks/stack_limit.h"

#include "collector/recording/recorder.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"

enum { DEFAULT_STACK_BYTES = 1024 };

static struct {
    _Atomic uint64_t context, value;
} known[MAX_CONTEXTS];

void stack_limit_note(uint64_t context, uint64_t value)
{
    known[context % MAX_CONTEXTS].value = value;
    known[context % MAX_CONTEXTS].context = context;
}

void stack_limit_check(void)
{
    uint64_t context = contexts_current_id();
    size_t place = context % MAX_CONTEXTS, value;
    uint64_t former = known[place].context == context ? known[place].value : DEFAULT_STACK_BYTES;

    if (!driver.context_limit ||
        driver.context_limit(&value, CU_LIMIT_STACK_SIZE) != CUDA_SUCCESS || value <= former)
        return;
    stack_limit_note(context, value);
    recorder_write(
        &(struct record){RECORD_LIMIT, .limit = {.time = recorder_now(),
                                                 .kind = LIMIT_STACK,
                                                 .value = value,
                                                 .former = former,
                                                 .device = (uint64_t)contexts_current().device,
                                                 .context = context,
                                                 .is_automatic = true}});
}
