/* Loading and linking GPU code: what it cost, and whether the code was ever asked for. */
#include "collector/collector.h"
#include "collector/cupti/subscriber.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/deep/places.h"
#include "preload/driver/interlock.h"
#include "preload/hooks/calls.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/images.h"
#include "preload/pool/cache.h"

#include <string.h>

enum { WATCHED_LOADS = 64 };

/* Cheaper loads are not watched for use. */
#define COSTLY_NS NS_PER_MS

static _Atomic uintptr_t unused[WATCHED_LOADS];
static atomic_uint unused_count;

static bool watch(uintptr_t handle)
{
    for (size_t i = 0; i < WATCHED_LOADS; i++) {
        uintptr_t empty = 0;

        if (atomic_compare_exchange_strong(&unused[i], &empty, handle)) {
            unused_count++;
            return true;
        }
    }
    return false;
}

/* Cubins and fat binaries start with a magic number; PTX with a comment or a directive. */
static bool is_ptx_text(const char *image)
{
    return strchr("/. \t\r\n", image[0]) != NULL;
}

CUresult hook_load(struct hooked_call *call)
{
    const char *code = call_pointer(call, 2);
    uint64_t start = recorder_now();
    CUresult result = cache_forward(call);
    struct record record = {
        RECORD_SPAN,
        .span = {.time = start, .duration = recorder_now() - start, .kind = SPAN_LOAD}};
    struct record_span *span = &record.span;

    if (result != CUDA_SUCCESS)
        return result;

    uintptr_t handle = *(const uintptr_t *)call_pointer(call, 1);

    if (subscriber_wants_events())
        images_note_load(handle, call->entry->flags & FROM_FILE ? NULL : code);
    if (call->entry->flags & FROM_FILE) {
        span->name = intern_string(code);
        span->flags = strstr(code, ".ptx") ? SPAN_SOURCE : 0;
    } else {
        uint32_t module;

        modules_locate(&(uintptr_t){(uintptr_t)code}, &module, 1);
        span->image = module;
        span->flags = is_ptx_text(code) ? SPAN_SOURCE : 0;
    }
    span->stack = stack_capture();
    span->handle = span->duration >= COSTLY_NS && watch(handle) ? handle : 0;
    recorder_write(&record);
    return result;
}

CUresult hook_link(struct hooked_call *call)
{
    uint64_t start = recorder_now();
    CUresult result = cache_forward(call);

    collector_span(SPAN_LOAD, start, "linking GPU code", SPAN_SOURCE);
    return result;
}

COLD static void write_lazy_load(uint64_t start, uint64_t duration)
{
    recorder_write(&(struct record){RECORD_SPAN, .span = {.time = start,
                                                          .duration = duration,
                                                          .kind = SPAN_LOAD,
                                                          .flags = SPAN_LAZY,
                                                          .stack = stack_capture()}});
}

/* A query about a kernel loads its module on demand. The stack tells whose it is. */
HOT CUresult hook_lazy_load(struct hooked_call *call)
{
    uint64_t start = recorder_now();
    CUresult result = cache_forward(call);
    uint64_t duration = recorder_now() - start;

    if (duration >= COSTLY_NS)
        write_lazy_load(start, duration);
    else
        calls_record_if_slow(call, API_QUERY, start, start + duration);
    return result;
}

CUresult hook_module_use(struct hooked_call *call)
{
    uintptr_t handle = call_word(call, call->entry->source);

    for (size_t i = 0; handle && unused_count && i < WATCHED_LOADS; i++) {
        uintptr_t expected = handle;

        if (unused[i] == handle && atomic_compare_exchange_strong(&unused[i], &expected, 0)) {
            unused_count--;
            recorder_write(&(struct record){
                RECORD_MODULE_USE, .module_use = {.time = recorder_now(), .handle = handle}});
        }
    }
    return hook_lazy_load(call);
}

CUresult hook_get_kernel(struct hooked_call *call)
{
    CUresult result = hook_module_use(call);

    if (result == CUDA_SUCCESS)
        images_note_kernel(call_word(call, 2), call_pointer(call, 3));
    return result;
}

CUresult hook_get_module(struct hooked_call *call)
{
    CUresult result = hook_module_use(call);

    if (result == CUDA_SUCCESS)
        images_note_module(call_word(call, 2), *(const uintptr_t *)call_pointer(call, 1));
    return result;
}

/* The runtime asks for the address of each __managed__ variable before the program can use it. */
CUresult hook_variable(struct hooked_call *call)
{
    const CUdeviceptr *address = call_pointer(call, 1);
    CUresult result = hook_module_use(call);
    int device;

    if (result == CUDA_SUCCESS && process.settings.light && address && *address &&
        place_of(*address, &device) == ELSEWHERE)
        collector_expect_managed(interlock_capture_is_open());
    return result;
}
