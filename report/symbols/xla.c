#include "report/symbols/xla.h"

#include "report/util/prefix.h"

#include <string.h>

/* A trial's range has only its module's name. A run's has a program's id too, and may have more. */
enum xla_range xla_range_of(const char *name)
{
    if (has_prefix(name, "TSL:Thunk:"))
        return XLA_PART;
    if (has_prefix(name, "TSL:XlaModule:") && (strchr(name, ',') || !strstr(name, "#hlo_module=")))
        return XLA_RUN;
    return has_prefix(name, "TSL:Xla") ? XLA_COMPILE : XLA_NONE;
}

const char *xla_range_words(struct arena *arena, const char *name)
{
    static const char key[] = "hlo_module=";
    const char *module = xla_range_of(name) == XLA_RUN ? strstr(name, key) : NULL;

    if (!module)
        return NULL;
    module += strlen(key);
    return arena_format(arena, "%.*s (XLA)", (int)strcspn(module, ",#"), module);
}

bool xla_is_tuner(const char *function)
{
    static const char *const classes[] = {"Autotuner", "AlgorithmPicker",
                                          "ConfigRunner::", "GpuProfiler::"};

    if (!has_prefix(function, "xla::"))
        return false;

    /* Other functions name these among their parameters. */
    const char *end = function + strcspn(function, "(<");

    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        const char *found = strstr(function, classes[i]);

        if (found && found < end)
            return true;
    }
    return false;
}

bool xla_is_thread_start(const char *function)
{
    return has_prefix(function, "tsl::") && strstr(function, "PThread::ThreadFn");
}
