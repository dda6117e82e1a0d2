/* Starting the driver, and the way into and out of each call. */
#include "tests/sim/cuda/driver.h"

#include <stdatomic.h>

struct simulated_driver simulated_driver = {
    .describe = contexts_describe, graphs_id, engine_worked};
pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
int driver_devices;

static bool is_started, is_forked;

static void in_child(void)
{
    is_forked = true;
    pthread_mutex_init(&driver_lock, NULL);
}

CUresult cuInit(unsigned flags)
{
    uint64_t devices = switch_number("SIM_DEVICES", 2);

    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!devices)
        return CUDA_ERROR_NO_DEVICE;
    pthread_mutex_lock(&driver_lock);
    if (!is_started) {
        driver_devices = devices < MAX_DEVICES ? (int)devices : MAX_DEVICES;
        pthread_atfork(NULL, NULL, in_child);
    }
    is_started = true;
    return driver_leave(is_forked ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS);
}

CUresult driver_enter(void)
{
    pthread_mutex_lock(&driver_lock);
    return is_started && !is_forked ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult driver_enter_context(CUcontext *context)
{
    CUresult result = driver_enter();

    *context = contexts_current();
    if (result)
        return result;
    if (!*context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return (*context)->id ? (*context)->failure : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult driver_leave(CUresult result)
{
    pthread_mutex_unlock(&driver_lock);
    return result;
}

/* A spin, since the shortest sleep is longer than most of what is simulated. */
void driver_spend(uint64_t ns)
{
    for (uint64_t start = simulated_now(); simulated_now() - start < ns;)
        continue;
}

void *driver_new(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory)
        abort();
    return memory;
}

uint32_t driver_announce(const char *function, const char *kernel)
{
    static _Atomic uint32_t last;
    const struct observer *observer = simulated_driver.observer;
    uint32_t correlation = ++last;

    if (observer && !is_forked)
        observer->called(function, correlation, kernel);
    return correlation;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAMED(code) code, #code
    static const struct {
        CUresult code;
        const char *name;
    } errors[] = {
        {NAMED(CUDA_SUCCESS)},
        {NAMED(CUDA_ERROR_INVALID_VALUE)},
        {NAMED(CUDA_ERROR_OUT_OF_MEMORY)},
        {NAMED(CUDA_ERROR_NOT_INITIALIZED)},
        {NAMED(CUDA_ERROR_NO_DEVICE)},
        {NAMED(CUDA_ERROR_INVALID_DEVICE)},
        {NAMED(CUDA_ERROR_INVALID_CONTEXT)},
        {NAMED(CUDA_ERROR_INVALID_HANDLE)},
        {NAMED(CUDA_ERROR_ILLEGAL_STATE)},
        {NAMED(CUDA_ERROR_NOT_FOUND)},
        {NAMED(CUDA_ERROR_NOT_READY)},
        {NAMED(CUDA_ERROR_ILLEGAL_ADDRESS)},
        {NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED)},
        {NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)},
        {NAMED(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)},
        {NAMED(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)},
    };
#undef NAMED

    *name = NULL;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == error)
            *name = errors[i].name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
