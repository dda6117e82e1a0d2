/* The one subscriber, and the calls that describe the library. */
#include "tests/sim/cupti/parts.h"

#include <stdio.h>

#define CALL(name) [CUPTI_DRIVER_TRACE_CBID_##name] = #name

static const char *const names[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
    CALL(cuLaunchKernel),   CALL(cuLaunchKernelEx),
    CALL(cuGraphLaunch),    CALL(cuMemcpy),
    CALL(cuMemcpyHtoD_v2),  CALL(cuMemcpyDtoH_v2),
    CALL(cuMemcpyDtoD_v2),  CALL(cuMemsetD8_v2),
    CALL(cuMemsetD32_v2),   CALL(cuMemcpyHtoDAsync_v2),
    CALL(cuMemsetD8Async),  CALL(cuMemcpyDtoHAsync_v2),
    CALL(cuMemsetD32Async),
};

static struct CUpti_Subscriber_st {
    _Atomic CUpti_CallbackFunc function;
    void *argument;
    atomic_bool calls[CUPTI_DRIVER_TRACE_CBID_SIZE], resources[CUPTI_CBID_RESOURCE_SIZE];
} only;

static void called(const char *name, uint32_t correlation, const char *kernel)
{
    CUpti_CallbackFunc function = only.function;
    CUpti_CallbackData data = {CUPTI_API_ENTER, name, .symbolName = kernel,
                               .correlationId = correlation};

    for (uint32_t id = 0; function && id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++) {
        if (names[id] && only.calls[id] && strcmp(names[id], name) == 0) {
            function(only.argument, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
            return;
        }
    }
}

static void tell_resource(CUpti_CallbackId id, CUcontext context, void *descriptor)
{
    CUpti_CallbackFunc function = only.function;

    if (function && only.resources[id])
        function(only.argument, CUPTI_CB_DOMAIN_RESOURCE, id,
                 &(CUpti_ResourceData){.context = context, .resourceDescriptor = descriptor});
}

static void context_changed(CUcontext context, bool is_new)
{
    tell_resource(is_new ? CUPTI_CBID_RESOURCE_CONTEXT_CREATED
                         : CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                  context, NULL);
}

static void module_loaded(CUcontext context)
{
    CUpti_ModuleResourceData module = sampling_module();

    if (switch_number("SIM_PARENT", 0))
        module.pCubin = cubin_with_parent(&module.cubinSize);
    tell_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, context, &module);
}

static void node_made(uint64_t node, uint64_t original)
{
    tell_resource(
        original ? CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED : CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        NULL, &(CUpti_GraphData){.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original});
}

static void finished(const struct work *work)
{
    activity_finished(work);
    sampling_finished(work);
}

static const struct observer observer = {called,   context_changed, module_loaded, activity_queued,
                                         finished, activity_paged,  node_made};

void callbacks_require(bool condition, const char *rule)
{
    if (condition)
        return;
    fprintf(stderr, "simulated CUPTI: %s\n", rule);
    abort();
}

/* While another copy of the library is attached, this one hears nothing. */
void callbacks_attach(void)
{
    const struct observer *none = NULL;

    atomic_compare_exchange_strong(&simulated_driver.observer, &none, &observer);
}

/* The real one can crash a program, so nothing here may call it. */
CUptiResult cuptiFinalize(void)
{
    callbacks_require(false, "cuptiFinalize was called");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *argument)
{
    if (only.function || switch_refuses("subscribe"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    only.argument = argument;
    only.function = function;
    *subscriber = &only;
    callbacks_attach();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    if (subscriber != &only)
        return CUPTI_ERROR_INVALID_PARAMETER;
    only.function = (CUpti_CallbackFunc)0;
    for (size_t id = 0; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
        only.calls[id] = false;
    for (size_t id = 0; id < CUPTI_CBID_RESOURCE_SIZE; id++)
        only.resources[id] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE)
        subscriber->calls[id] = enable;
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id < CUPTI_CBID_RESOURCE_SIZE)
        subscriber->resources[id] = enable;
    else
        return CUPTI_ERROR_INVALID_PARAMETER;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    bool is_known = domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE;

    *name = is_known ? names[id] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = (uint32_t)switch_number("SIM_CUPTI_VERSION", CUPTI_API_VERSION);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *time)
{
    *time = simulated_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    uint32_t id;

    if (!context)
        return CUPTI_ERROR_INVALID_CONTEXT;
    simulated_driver.describe(context, device, &id);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    *id = (uintptr_t)node;
    return CUPTI_SUCCESS;
}

#if CUDA_VERSION >= 12030
CUptiResult cuptiGetGraphExecId(CUgraphExec executable, uint32_t *id)
{
    *id = simulated_driver.graph_id(executable);
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiGetResultString(CUptiResult result, const char **name)
{
#define NAMED(code) [code] = #code
    static const char *const results[] = {
        NAMED(CUPTI_SUCCESS),
        NAMED(CUPTI_ERROR_INVALID_PARAMETER),
        NAMED(CUPTI_ERROR_INVALID_CONTEXT),
        NAMED(CUPTI_ERROR_INVALID_OPERATION),
        NAMED(CUPTI_ERROR_INVALID_KIND),
        NAMED(CUPTI_ERROR_MAX_LIMIT_REACHED),
        NAMED(CUPTI_ERROR_NOT_COMPATIBLE),
        NAMED(CUPTI_ERROR_NOT_INITIALIZED),
        NAMED(CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED),
        NAMED(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES),
        NAMED(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
    };
#undef NAMED

    *name = result < sizeof results / sizeof *results ? results[result] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
