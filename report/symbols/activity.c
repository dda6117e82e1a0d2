#include "report/symbols/activity.h"

#include "report/util/prefix.h"

#include <ctype.h>
#include <string.h>

/* A part of a frame's file, module or function, and whose it is. */
static const struct {
    const char *text, *name;
} compilers[] = {
    {"/jax/_src/compiler.py", "XLA"},
    {"/jax/_src/interpreters/mlir.py", "XLA"},
    {"trace_to_jaxpr", "XLA"},
    {"_resolve_and_lower", "XLA"},
    {"lower_sharding_computation", "XLA"},
    {"_cached_compilation", "XLA"},
    {"xla::gpu::GpuCompiler::", "XLA"},
    {"/torch/_dynamo/convert_frame.py", "torch.compile"},
    {"/triton/compiler/", "Triton"},
    {"/numba/core/compiler", "Numba"},
    {"/numba/cuda/compiler", "Numba"},
    {"cudnnBackendFinalize", "cuDNN"},
    {"cudnnFindConvolution", "cuDNN"},
    {"/cupy/cuda/compiler.py", "NVRTC"},
    {"/libnvrtc", "NVRTC"},
    {"nvrtcCompileProgram", "NVRTC"},
    {"/libnvJitLink", "PTX"},
    {"/libnvidia-ptxjitcompiler", "PTX"},
};

/* JAX waits for the GPU on a lock of its own, outside CUDA. A part of the function's name. */
static const struct {
    const char *text, *name;
} framework_waits[] = {
    {"PyArray::BlockUntilReady", "block_until_ready"},
    {"PyArray::BatchedBlockUntilReady", "block_until_ready"},
    {"PyHostValue::AsNumPyArray", "device_get"},
};

/* Compared without the C library's prefixes, and as the start of the name. */
static const char *const file_functions[] = {
    "read",
    "write",
    "pread",
    "pwrite",
    "open",
    "close",
    "fsync",
    "fdatasync",
    "fread",
    "fwrite",
    "fopen",
    "fclose",
    "fflush",
    "fgets",
    "fgetc",
    "getline",
    "getdelim",
    "fputs",
    "puts",
    "fscanf",
    "vfscanf",
    "fprintf",
    "vfprintf",
    "printf",
    "std::basic_filebuf",
    "std::istream::",
    "std::ostream::",
    "std::basic_istream",
    "std::basic_ostream",
    "gfortran_st_read",
    "gfortran_st_write",
    "gfortran_transfer_",
    NULL,
};

static bool is_named(const char *text, const char *name)
{
    return text && strcmp(text, name) == 0;
}

static bool is_file_function(const struct frame *frame)
{
    static const char *const prefixes[] = {"libc_", "GI_", "IO_", "isoc99_", "isoc23_"};
    const char *name = frame->function;

    if (!name || frame->is_script || frame->owner != OWNER_SYSTEM)
        return false;
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (has_prefix(name, prefixes[i]))
            name += strlen(prefixes[i]);
    for (const char *const *known = file_functions; *known; known++)
        if (has_prefix(name, *known))
            return true;
    return false;
}

/* Libraries call exec too, so such code does not show that the user's own is running. */
static bool is_generated(const struct frame *frame)
{
    return frame->is_script && has_prefix(frame->file, "<");
}

/* The frames that the user's innermost one has called. */
static size_t depth_below_user(const struct frames *frames)
{
    size_t depth = 0;

    while (depth < frames->count &&
           (!frame_is_users(frames_at(frames, depth)) || is_generated(frames_at(frames, depth))))
        depth++;
    return depth;
}

/* The same file has wrappers, such as `run`, through which every step calls the compiled code. */
static bool is_inductor_compiling(const struct frame *frame)
{
    const char *dot = frame->function ? strrchr(frame->function, '.') : NULL;

    return frame->is_script && has_part(frame->file, "/torch/_inductor/compile_fx.py") &&
           has_part(dot ? dot : frame->function, "compile");
}

/* Outermost first, since a framework's compiler drives NVIDIA's. Tracing runs the user's code. */
const char *activity_compiler(const struct frames *frames)
{
    for (size_t depth = frames->count; depth-- > 0;) {
        const struct frame *frame = frames_at(frames, depth);

        if (is_inductor_compiling(frame))
            return "torch.compile";
        if (owners_tuner(frame))
            return owners_tuner(frame);
        for (size_t i = 0; frame->owner != OWNER_USER && i < COUNT_OF(compilers); i++)
            if (has_part(compilers[i].text[0] != '/' ? frame->function
                         : frame->is_script          ? frame->file
                                                     : frame->module,
                         compilers[i].text))
                return compilers[i].name;
    }
    return NULL;
}

const char *activity_framework_wait(const struct frames *frames)
{
    for (size_t depth = depth_below_user(frames); depth-- > 0;) {
        const struct frame *frame = frames_at(frames, depth);

        for (size_t i = 0; frame->owner == OWNER_FRAMEWORK && i < COUNT_OF(framework_waits); i++)
            if (has_part(frame->function, framework_waits[i].text))
                return framework_waits[i].name;
    }
    return NULL;
}

bool activity_hides_waits(const struct location *location)
{
    return is_named(location->through, "JAX") && frame_is_users(location->frame);
}

const char *activity_entry_point(const struct frames *frames)
{
    for (size_t depth = depth_below_user(frames); depth-- > 0;) {
        const struct frame *frame = frames_at(frames, depth);
        const char *name = frame->function;

        if (name && (frame->owner == OWNER_CUDA || frame->owner == OWNER_LIBRARY) &&
            (has_prefix(name, "cu") || has_prefix(name, "nccl")) &&
            isupper((unsigned char)name[strspn(name, "abcdefghijklmnopqrstuvwxyz")]))
            return name;
    }
    return activity_framework_wait(frames);
}

bool activity_is_set_up(const char *entry_point)
{
    return entry_point && !has_prefix(entry_point, "cuda") &&
           !isupper((unsigned char)entry_point[2]) &&
           (has_part(entry_point, "Create") || has_part(entry_point, "Destroy") ||
            has_part(entry_point, "Plan") || has_part(entry_point, "CommInit"));
}

bool activity_is_in_data_loader(const struct frames *frames)
{
    FRAMES_EACH(frame, *frames)
        if (has_part(frame->file, "/torch/utils/data/"))
            return true;
    return false;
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

bool activity_is_initializing(const struct frames *frames)
{
    FRAMES_EACH(frame, *frames)
        if (is_initializer(frame))
            return true;
    return false;
}

/* What one frame below the user's says, or DOING_HOST_CODE. */
static enum activity told_by(const struct frame *frame)
{
    if (frame->is_script && is_named(frame->function, "shutdown_compile_workers"))
        return DOING_EXIT;
    if (frame->is_script)
        return owners_is_import(frame) ? DOING_IMPORTS : DOING_HOST_CODE;
    if (is_named(frame->function, "exit") || has_prefix(frame->function, "Py_Finalize"))
        return DOING_EXIT;
    if (is_named(frame->owner_name, "MPI") || is_named(frame->owner_name, "UCX"))
        return has_part(frame->function, "MPI_Init") || has_part(frame->function, "MPI_Finalize")
                   ? DOING_MPI_START
                   : DOING_MPI;
    if (frame->owner == OWNER_CUDA || frame->owner == OWNER_LIBRARY)
        return DOING_CUDA_CALL;
    return is_file_function(frame) ? DOING_FILE_IO : DOING_HOST_CODE;
}

enum activity activity_of(const struct frames *frames, enum host_state state)
{
    static const enum activity by_state[THREAD_STATES] = {
        [THREAD_RUNNING] = DOING_HOST_CODE, [THREAD_SLEEPING] = DOING_SLEEP,
        [THREAD_ON_LOCK] = DOING_LOCK_WAIT, [THREAD_ON_FILE] = DOING_FILE_IO,
        [THREAD_ON_PEER] = DOING_PEER_WAIT, [THREAD_BLOCKED] = DOING_OTHER_WAIT,
    };
    enum activity activity = DOING_HOST_CODE;

    /* The outermost that says anything names the whole: an import reads files, and MPI sleeps. */
    for (size_t depth = depth_below_user(frames); activity == DOING_HOST_CODE && depth-- > 0;)
        activity = told_by(frames_at(frames, depth));
    if (activity != DOING_IMPORTS && activity_compiler(frames))
        return DOING_COMPILING;
    if (activity == DOING_HOST_CODE && activity_framework_wait(frames))
        return DOING_CUDA_CALL;
    if (activity == DOING_HOST_CODE || (activity == DOING_FILE_IO && state == THREAD_ON_PEER))
        return by_state[state];
    return activity;
}
