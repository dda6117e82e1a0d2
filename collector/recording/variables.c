#include "collector/recording/variables.h"

#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static struct variable {
    const char *name;
    bool is_read_late; /* with the first context, or by a library after it */
    uint32_t value;    /* the id of the string that was recorded */
} variables[] = {
    {"CUDA_CACHE_DISABLE"},
    {"CUDA_DEVICE_MAX_CONNECTIONS", true},
    {"CUDA_FORCE_PTX_JIT"},
    {"CUDA_LAUNCH_BLOCKING", true},
    {"NVIDIA_TF32_OVERRIDE", true},
    {"PYTORCH_NO_CUDA_MEMORY_CACHING", true},
    {"XLA_PYTHON_CLIENT_ALLOCATOR", true},
};

static void record_change(struct variable *variable)
{
    const char *whole = getenv(variable->name);
    uint32_t value = 0;

    if (whole) {
        char text[32];

        snprintf(text, sizeof text, "%s", whole);
        value = intern_string(text);
    }
    if (value == variable->value)
        return;
    variable->value = value;
    recorder_write(&(struct record){
        RECORD_VARIABLE, .variable = {.name = intern_string(variable->name), .value = value}});
}

void variables_record(void)
{
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        record_change(&variables[i]);
}

void variables_record_late(void)
{
    static atomic_bool has_context;

    if (atomic_exchange(&has_context, true))
        return;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (variables[i].is_read_late)
            record_change(&variables[i]);
}
