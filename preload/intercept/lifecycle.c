#include "preload/intercept/lifecycle.h"

#include "collector/collector.h"
#include "collector/cupti/devices.h"
#include "collector/cupti/library.h"
#include "collector/cupti/subscriber.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "collector/stacks/stack.h"
#include "preload/driver/call.h"
#include "preload/driver/driver.h"
#include "preload/intercept/epilogue.h"
#include "preload/pool/cache.h"
#include "preload/pool/reaper.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

atomic_bool lifecycle_active;

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_tried;
static pid_t owner;

static uint64_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;

    return driver.device_attribute(&value, which, device) == CUDA_SUCCESS ? (uint64_t)value : 0;
}

/* Returns the memory of the smallest GPU. */
static uint64_t describe_devices(void)
{
    size_t smallest = 0;
    int count = 0;

    driver.device_count(&count);
    for (CUdevice device = 0; device < count && device < TRACE_MAX_DEVICES; device++) {
        char name[256] = "";
        CUuuid uuid = {0};
        size_t memory = 0;

        driver.device_name(name, sizeof name - 1, device);
        driver.device_uuid(&uuid, device);
        driver.device_memory(&memory, device);
        if (!smallest || memory < smallest)
            smallest = memory;
        devices_describe(
            &(struct record_device){
                .ordinal = (uint64_t)device,
                .memory = memory,
                .major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                .minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                .multiprocessors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                .max_threads =
                    attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
                .max_blocks = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                .registers =
                    attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
                .shared =
                    attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
                .reserved_shared =
                    attribute(device, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
            },
            name, (const unsigned char *)uuid.bytes);
    }
    return smallest;
}

static bool is_owner(void)
{
    return owner == getpid() && recorder_is_open();
}

/* Registered after the driver's and CUPTI's own exit handlers, so it runs before them. */
static void stop(void)
{
    bool was_inside = this_thread.is_inside;

    if (!is_owner())
        return;
    this_thread.is_inside = true;
    reaper_stop();
    cache_close();
    collector_stop();
    this_thread.is_inside = was_inside;
}

static void finish(int status, void *unused)
{
    (void)unused;
    collector_finish(status);
    epilogue_print();
}

static CUresult start(struct call *call)
{
    const char *missing = driver_load(), *error = NULL;
    int version = 0;

    recorder_prepare();
    if (missing)
        recorder_warn("the CUDA driver lacks %s, so it is older than CUDA 12; the program runs "
                      "without cuprof",
                      missing);
    if (missing || !collector_open(driver_is_simulated()))
        return call_forward(call);
    owner = getpid();

    uint64_t begin = recorder_now();
    CUresult result = call_forward(call);

    collector_span(SPAN_DRIVER, begin, "cuInit", 0);
    if (result != CUDA_SUCCESS) {
        driver.error_name(result, &error);
        recorder_note(NOTE_NO_GPU_ACTIVITY, "the driver did not start (%s)",
                      error ? error : "unknown error");
        return result;
    }
    driver.version(&version);

    uint64_t memory = describe_devices();

    collector_start(version);
    cache_open(memory);
    atexit(stop);
    lifecycle_active = true;
    return result;
}

CUresult hook_init(struct call *call)
{
    int cancel_state;

    /* Flags other than 0 are refused, and a good call may follow. */
    if (lifecycle_is_active() || (unsigned)call_word(call, 1) != 0)
        return call_forward(call);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&start_lock);

    CUresult result = atomic_exchange(&has_tried, true) ? call_forward(call) : start(call);

    dlerror();
    pthread_mutex_unlock(&start_lock);
    pthread_setcancelstate(cancel_state, NULL);
    return result;
}

CUresult hook_cupti(struct call *call)
{
    subscriber_step_aside(cupti_program_copy());
    return call_forward(call);
}

CUresult hook_profiler_start(struct call *call)
{
    window_set_started(true);
    return call_forward(call);
}

CUresult hook_profiler_stop(struct call *call)
{
    window_set_started(false);
    return call_forward(call);
}

/* A child forked before the first CUDA call starts afresh. One forked later cannot use CUDA. */
static void in_child(void)
{
    lifecycle_active = false;
    start_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    stack_after_fork();
    collector_after_fork();
}

__attribute__((constructor)) static void on_load(void)
{
    static const char nvtx[] = "NVTX_INJECTION64_PATH";
    const char *injected = getenv(nvtx);
    int saved = errno;

    recorder_prepare();
    pthread_atfork(stack_before_fork, stack_after_fork, in_child);
    if ((process.settings.level >= 2 || process.settings.range) && !(injected && *injected)) {
        char *path = recorder_installed_path("libcuprof.so");

        if (path)
            setenv(nvtx, path, 1);
        free(path);
    }
    errno = saved;
}

/* A handler registered this late runs after every other library's destructors. */
__attribute__((destructor)) static void on_unload(void)
{
    if (is_owner())
        on_exit(finish, NULL);
}
