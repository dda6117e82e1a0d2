#include "report/symbols/xla.h"

#include <string.h>

static bool starts(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* A trial's range has only its module's name. A run's has a program's id too, and may have more. */
enum xla_range xla_range_of(const char *name)
{
    if (starts(name, "TSL:Thunk:"))
        return XLA_PART;
    if (starts(name, "TSL:XlaModule:") && (strchr(name, ',') || !strstr(name, "#hlo_module=")))
        return XLA_RUN;
    return starts(name, "TSL:Xla") ? XLA_COMPILE : XLA_NONE;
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

bool xla_is_tuner(const struct frame *frame)
{
    static const char *const classes[] = {"Autotuner", "AlgorithmPicker",
                                          "ConfigRunner::", "GpuProfiler::"};

    if (frame->is_script || !starts(frame->function, "xla::"))
        return false;

    /* Other functions name these among their parameters. */
    const char *end = frame->function + strcspn(frame->function, "(<");

    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        const char *found = strstr(frame->function, classes[i]);

        if (found && found < end)
            return true;
    }
    return false;
}

bool xla_is_thread_start(const struct frame *frame)
{
    return !frame->is_script && starts(frame->function, "tsl::") &&
           strstr(frame->function, "PThread::ThreadFn");
}

static bool is_among(const char *text, size_t length, const char *const *names)
{
    for (; *names; names++)
        if (strlen(*names) == length && memcmp(*names, text, length) == 0)
            return true;
    return false;
}

static bool is_initializer(const struct frame *frame)
{
    static const char *const packages[] = {"flax", "haiku", "equinox", "optax", NULL};
    static const char *const functions[] = {"init", "init_fn", "init_with_output", "__init__",
                                            NULL};
    struct package_name package = owners_package_of(frame);

    if (!package.start || !frame->function)
        return false;

    const char *dot = strrchr(frame->function, '.'), *name = dot ? dot + 1 : frame->function;

    return is_among(package.start, package.length, packages) &&
           is_among(name, strlen(name), functions);
}

bool xla_is_initializing(const struct frames *frames)
{
    FRAMES_EACH(frame, *frames)
        if (is_initializer(frame))
            return true;
    return false;
}
