#include "collector/recording/variables.h"

#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const names[] = {
    "CUDA_CACHE_DISABLE",
    "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDA_FORCE_PTX_JIT",
    "CUDA_LAUNCH_BLOCKING",
    "NVIDIA_TF32_OVERRIDE",
    "PYTORCH_NO_CUDA_MEMORY_CACHING",
    "XLA_PYTHON_CLIENT_ALLOCATOR",
};

void variables_record(void)
{
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *whole = getenv(names[i]);
        char value[32];

        if (!whole)
            continue;
        snprintf(value, sizeof value, "%s", whole);
        recorder_write(&(struct record){RECORD_VARIABLE,
                                        .variable = {.name = intern_string(names[i]),
                                                     .value = intern_string(value)}});
    }
}
