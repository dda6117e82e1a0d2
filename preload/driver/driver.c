#include "preload/driver/driver.h"

#include "preload/driver/real_dlsym.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

struct driver driver;

#define FUNCTION(field, name) name, offsetof(struct driver, field)

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    {FUNCTION(version, "cuDriverGetVersion")},
    {FUNCTION(error_name, "cuGetErrorName")},
    {FUNCTION(device_count, "cuDeviceGetCount")},
    {FUNCTION(device_name, "cuDeviceGetName")},
    {FUNCTION(device_uuid, "cuDeviceGetUuid_v2")},
    {FUNCTION(device_memory, "cuDeviceTotalMem_v2")},
    {FUNCTION(device_attribute, "cuDeviceGetAttribute")},
    {FUNCTION(primary_state, "cuDevicePrimaryCtxGetState")},
    {FUNCTION(context_current, "cuCtxGetCurrent")},
    {FUNCTION(context_id, "cuCtxGetId")},
    {FUNCTION(context_device, "cuCtxGetDevice")},
    {FUNCTION(context_push, "cuCtxPushCurrent_v2")},
    {FUNCTION(context_pop, "cuCtxPopCurrent_v2")},
    {FUNCTION(context_wait, "cuCtxSynchronize")},
    {FUNCTION(alloc, "cuMemAlloc_v2")},
    {FUNCTION(alloc_host, "cuMemHostAlloc")},
    {FUNCTION(free, "cuMemFree_v2")},
    {FUNCTION(free_host, "cuMemFreeHost")},
    {FUNCTION(memory_info, "cuMemGetInfo_v2")},
    {FUNCTION(pointer_attributes, "cuPointerGetAttributes")},
    {FUNCTION(device_pool, "cuDeviceGetMemPool")},
    {FUNCTION(pool_attribute, "cuMemPoolGetAttribute")},
    {FUNCTION(fill, "cuMemsetD8Async")},
    {FUNCTION(fill_words, "cuMemsetD32Async")},
    {FUNCTION(download, "cuMemcpyDtoHAsync_v2")},
    {FUNCTION(launch_host, "cuLaunchHostFunc")},
    {FUNCTION(stream_create, "cuStreamCreate")},
    {FUNCTION(stream_destroy, "cuStreamDestroy_v2")},
    {FUNCTION(stream_wait, "cuStreamSynchronize")},
    {FUNCTION(stream_query, "cuStreamQuery")},
    {FUNCTION(stream_is_capturing, "cuStreamIsCapturing")},
    {FUNCTION(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode")},
    {FUNCTION(event_create, "cuEventCreate")},
    {FUNCTION(event_query, "cuEventQuery")},
    {FUNCTION(event_destroy, "cuEventDestroy_v2")},
    {FUNCTION(loading_mode, "cuModuleGetLoadingMode")},
    {FUNCTION(context_record, "cuCtxRecordEvent")},
    {FUNCTION(context_of_green, "cuCtxFromGreenCtx")},
    {FUNCTION(function_parameter, "cuFuncGetParamInfo")},
    {FUNCTION(kernel_parameter, "cuKernelGetParamInfo")},
    {FUNCTION(capture_info, "cuStreamGetCaptureInfo_v2")},
    {FUNCTION(alloc_node, "cuGraphMemAllocNodeGetParams")},
    {FUNCTION(graph_memory, "cuDeviceGetGraphMemAttribute")},
    {FUNCTION(context_limit, "cuCtxGetLimit")},
    {FUNCTION(function_name, "cuFuncGetName")},
    {FUNCTION(kernel_name, "cuKernelGetName")},
    {FUNCTION(function_attribute, "cuFuncGetAttribute")},
    {FUNCTION(kernel_attribute, "cuKernelGetAttribute")},
    {FUNCTION(stream_context, "cuStreamGetCtx")},
    {FUNCTION(stream_id, "cuStreamGetId")},
    {FUNCTION(event_record, "cuEventRecord")},
    {FUNCTION(event_interval, "cuEventElapsedTime")},
};

void *driver_handle(void)
{
    static void *_Atomic handle;

    if (!handle)
        handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return handle;
}

/* Through any interposer below us, so that it sees both ends of a pooled block's life. */
static void *find(const char *name)
{
    void *symbol = real_dlsym(RTLD_NEXT, name), *library = driver_handle();

    return symbol || !library ? symbol : real_dlsym(library, name);
}

const char *driver_load(void)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *symbol = find(functions[i].name);

        if (!symbol && functions[i].offset < offsetof(struct driver, context_record))
            return functions[i].name;
        memcpy((char *)&driver + functions[i].offset, &symbol, sizeof symbol);
    }
    return NULL;
}

bool driver_is_simulated(void)
{
    return find("simulated_driver") != NULL;
}
