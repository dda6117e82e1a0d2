#include "preload/intercept/lifecycle.h"

#include "collector/collector.h"
#include "collector/cupti/devices.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "common/util/lock.h"
#include "common/util/patience.h"
#include "preload/driver/driver.h"
#include "preload/frameworks/framework.h"
#include "preload/intercept/epilogue.h"
#include "preload/intercept/library_routes.h"
#include "preload/intercept/nvtx_route.h"
#include "preload/light/light.h"
#include "preload/pool/cache.h"
#include "preload/pool/reaper.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define START_PATIENCE_NS (10 * NS_PER_S)
#define EXIT_PATIENCE_NS (10 * NS_PER_S)
/* A thread that exits from inside a CUDA call may hold the very lock that the flush needs. */
#define EXIT_IN_HOOK_PATIENCE_NS (500 * NS_PER_MS)

HOT_DATA atomic_bool lifecycle_active;

static atomic_bool has_tried, has_settled;
static pid_t owner;

static uint64_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;

    return driver.device_attribute(&value, which, device) == CUDA_SUCCESS ? (uint64_t)value : 0;
}

/* The driver gives the memory's clock in kHz, as that of a bus with two transfers a cycle. */
static uint64_t bandwidth_of(CUdevice device)
{
    return 2000 * attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
           attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
}

/* Returns the memory of the smallest GPU. */
static uint64_t describe_devices(void)
{
    char last_name[256] = "";
    uint64_t clock_khz = 0, bandwidth = 0;
    size_t smallest = 0;
    int count = 0;

    driver.device_count(&count);
    for (CUdevice device = 0; device < count && device < TRACE_MAX_DEVICES; device++) {
        char name[sizeof last_name] = "";
        CUuuid uuid = {0};
        size_t memory = 0;

        driver.device_name(name, sizeof name - 1, device);
        driver.device_uuid(&uuid, device);
        driver.device_memory(&memory, device);
        if (!smallest || memory < smallest)
            smallest = memory;
        /* The driver can take a millisecond to give a clock, and GPUs of one model share theirs. */
        if (!clock_khz || strcmp(name, last_name) != 0) {
            clock_khz = attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
            bandwidth = bandwidth_of(device);
            memcpy(last_name, name, sizeof name);
        }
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
                .clock_khz = clock_khz,
                .bandwidth = bandwidth,
            },
            name, (const unsigned char *)uuid.bytes);
    }
    return smallest;
}

bool lifecycle_is_owner(void)
{
    return owner == getpid() && recorder_is_open();
}

/* Registered after the driver's and CUPTI's own exit handlers, so it runs before them. */
static void stop(void)
{
    bool was_inside = this_thread.is_inside;

    if (!lifecycle_is_owner())
        return;
    this_thread.is_inside = true;
    cache_close();
    /* A signal handler may have called exit, and the code that it interrupted will never go on. */
    lock_abandon_own();
    reaper_stop(was_inside ? EXIT_IN_HOOK_PATIENCE_NS : NS_PER_S);
    light_stop(was_inside ? EXIT_IN_HOOK_PATIENCE_NS : EXIT_PATIENCE_NS);
    collector_stop(was_inside ? EXIT_IN_HOOK_PATIENCE_NS : EXIT_PATIENCE_NS);
    this_thread.is_inside = was_inside;
}

static void finish(int status, void *unused)
{
    (void)unused;
    lock_abandon_own();
    collector_finish(status);
    epilogue_print();
}

static void mark_exec(uint64_t from, uint64_t to)
{
    atomic_compare_exchange_strong(&recorder_progress()->finished, &from, to);
    recorder_drain();
}

/* Nothing is stopped, because the exec may fail. */
void lifecycle_before_exec(void)
{
    /* A signal handler may have interrupted a CUDA call, with the lock that a flush needs. */
    if (lifecycle_is_active() && !this_thread.is_inside) {
        this_thread.is_inside = true;
        light_flush();
        collector_before_exec();
        this_thread.is_inside = false;
    }
    mark_exec(FINISHED_NOT, FINISHED_AT_EXEC);
}

void lifecycle_after_failed_exec(void)
{
    mark_exec(FINISHED_AT_EXEC, FINISHED_NOT);
}

static CUresult start(struct hooked_call *call)
{
    const char *missing = driver_load(), *error = NULL;
    int version = 0;

    recorder_prepare();
    epilogue_prepare();
    cache_prepare();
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
        note_write(NOTE_NO_GPU_ACTIVITY, "the driver did not start (%s)",
                   error ? error : "unknown error");
        return result;
    }
    driver.version(&version);

    uint64_t memory = describe_devices();

    if (library_routes_are_open())
        recorder_progress()->measured |= MEASURED_PRODUCTS | MEASURED_EXCHANGES;
    collector_start(version);
    cache_open(memory);
    reaper_start();
    atexit(stop);
    lifecycle_active = true;
    return result;
}

/*
 * The thread that is starting cuprof may need something that this one holds, such as the loader's
 * lock. So this one gets its answer from the driver first, and then waits only for a while.
 */
static CUresult follow_start(struct hooked_call *call)
{
    struct patience patience = {START_PATIENCE_NS};
    CUresult result = call_forward(call);

    while (!has_settled && patience_nap(&patience))
        continue;
    has_settled = true;
    return result;
}

CUresult lifecycle_start(struct hooked_call *call)
{
    int cancel_state;

    /* Flags other than 0 are refused, and a good call may follow. */
    if (lifecycle_is_active() || (unsigned)call_word(call, 1) != 0)
        return call_forward(call);
    if (atomic_exchange(&has_tried, true))
        return follow_start(call);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    CUresult result = start(call);

    dlerror();
    has_settled = true;
    pthread_setcancelstate(cancel_state, NULL);
    return result;
}

/* A child forked before the first CUDA call starts afresh. One forked later cannot use CUDA. */
static void in_child(void)
{
    lifecycle_active = false;
    has_settled = has_tried;
    collector_after_fork();
}

__attribute__((constructor)) static void on_load(void)
{
    int saved = errno;

    collector_prepare();
    frameworks_prepare();
    library_routes_prepare();
    pthread_atfork(collector_before_fork, stack_after_fork_in_parent, in_child);
    nvtx_route_prepare();
    errno = saved;
}

/* A handler registered this late runs after every other library's destructors. */
__attribute__((destructor)) static void on_unload(void)
{
    if (lifecycle_is_owner())
        on_exit(finish, NULL);
}
