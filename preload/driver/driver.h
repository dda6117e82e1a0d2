/* The driver's functions that cuprof calls for its own purposes. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* Read-only after driver_load. Those marked optional are NULL with an older driver. */
extern struct driver {
    CUresult (*version)(int *version);
    CUresult (*error_name)(CUresult error, const char **name);
    CUresult (*device_count)(int *count);
    CUresult (*device_name)(char *name, int size, CUdevice device);
    CUresult (*device_uuid)(CUuuid *uuid, CUdevice device);
    CUresult (*device_memory)(size_t *bytes, CUdevice device);
    CUresult (*device_attribute)(int *value, CUdevice_attribute attribute, CUdevice device);
    CUresult (*primary_state)(CUdevice device, unsigned *flags, int *active);
    CUresult (*context_current)(CUcontext *context);
    CUresult (*context_id)(CUcontext context, unsigned long long *id);
    CUresult (*context_device)(CUdevice *device);
    CUresult (*context_push)(CUcontext context);
    CUresult (*context_pop)(CUcontext *context);
    CUresult (*context_wait)(void);
    CUresult (*alloc)(CUdeviceptr *address, size_t bytes);
    CUresult (*alloc_host)(void **address, size_t bytes, unsigned flags);
    CUresult (*free)(CUdeviceptr address);
    CUresult (*free_host)(void *address);
    CUresult (*memory_info)(size_t *free, size_t *total);
    CUresult (*pointer_attributes)(unsigned count, CUpointer_attribute *attributes, void **values,
                                   CUdeviceptr address);
    CUresult (*device_pool)(CUmemoryPool *pool, CUdevice device);
    CUresult (*pool_attribute)(CUmemoryPool pool, CUmemPool_attribute attribute, void *value);
    CUresult (*fill)(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream);
    CUresult (*fill_words)(CUdeviceptr address, unsigned value, size_t count, CUstream stream);
    CUresult (*download)(void *host, CUdeviceptr address, size_t bytes, CUstream stream);
    CUresult (*launch_host)(CUstream stream, CUhostFn function, void *argument);
    CUresult (*stream_create)(CUstream *stream, unsigned flags);
    CUresult (*stream_destroy)(CUstream stream);
    CUresult (*stream_wait)(CUstream stream);
    CUresult (*stream_query)(CUstream stream);
    CUresult (*stream_is_capturing)(CUstream stream, CUstreamCaptureStatus *status);
    CUresult (*exchange_capture_mode)(CUstreamCaptureMode *mode);
    CUresult (*event_create)(CUevent *event, unsigned flags);
    CUresult (*event_query)(CUevent event);
    CUresult (*event_destroy)(CUevent event);
    CUresult (*loading_mode)(CUmoduleLoadingMode *mode);
    /* optional */
    CUresult (*context_record)(CUcontext context, CUevent event);
    CUresult (*context_of_green)(CUcontext *context, void *green);
    CUresult (*function_parameter)(void *function, size_t index, size_t *offset, size_t *size);
    CUresult (*kernel_parameter)(void *kernel, size_t index, size_t *offset, size_t *size);
    CUresult (*capture_info)(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                             CUgraph *graph, const CUgraphNode **ends, size_t *count);
    CUresult (*alloc_node)(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *parameters);
    CUresult (*graph_memory)(CUdevice device, CUgraphMem_attribute attribute, void *value);
    CUresult (*context_limit)(size_t *value, CUlimit limit);
    CUresult (*function_name)(const char **name, void *function);
    CUresult (*kernel_name)(const char **name, void *kernel);
    CUresult (*function_attribute)(int *value, CUfunction_attribute attribute, void *function);
    CUresult (*kernel_attribute)(int *value, CUfunction_attribute attribute, void *kernel,
                                 CUdevice device);
    CUresult (*stream_context)(CUstream stream, CUcontext *context);
    CUresult (*stream_id)(CUstream stream, unsigned long long *id);
    CUresult (*event_record)(CUevent event, CUstream stream);
    CUresult (*event_interval)(float *ms, CUevent start, CUevent end);
} driver;

/* The driver library, if the program has loaded it; cuprof never does. Any thread. */
void *driver_handle(void);

/* Returns NULL, or the name of a function that is missing. */
const char *driver_load(void);

bool driver_is_simulated(void);
