#include "preload/frameworks/allocators.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/likely.h"
#include "collector/stacks/stack.h"
#include "preload/driver/driver.h"

#include <errno.h>

enum { RETAKE_PERIOD = 1024 };

_Thread_local bool allocators_in_pool __attribute__((tls_model("initial-exec")));

bool allocators_are_watched(void)
{
    return process.settings.level >= 1 && recorder_is_open() && !this_thread.is_inside;
}

int allocators_device_of(const void *address)
{
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    int device = NO_DEVICE, saved = errno;

    this_thread.is_inside = true;

    CUresult result =
        driver.pointer_attributes(2, which, (void *[]){&type, &device}, (uintptr_t)address);

    this_thread.is_inside = false;
    errno = saved;
    return result == CUDA_SUCCESS && type == CU_MEMORYTYPE_DEVICE ? device : NO_DEVICE;
}

int allocators_current_device(void)
{
    CUdevice device = 0;
    int saved = errno;

    this_thread.is_inside = true;
    if (driver.context_device(&device) != CUDA_SUCCESS)
        device = 0;
    this_thread.is_inside = false;
    errno = saved;
    return device;
}

/* The user's own C++ calls RMM, and a likely stack would not tell its lines apart. */
static uint32_t take_stack(enum tensor_allocator allocator, const void *frame)
{
    if (allocator == ALLOCATOR_RMM)
        return stack_capture();

    bool is_retake = thread_sample(RETAKE_PERIOD);
    struct likely_call call = likely_find_tensor(frame, true);

    if (!call.stack || is_retake)
        likely_keep(call = (struct likely_call){call.key, stack_capture()});
    return call.stack;
}

static bool is_recordable(int device)
{
    return !allocators_in_pool && device >= 0 && device < TRACE_MAX_DEVICES;
}

void allocators_record(enum tensor_allocator allocator, uintptr_t address, uint64_t bytes,
                       int device, const void *frame)
{
    int saved = errno;

    if (is_recordable(device))
        recorder_write(
            &(struct record){RECORD_TENSOR, .tensor = {.time = recorder_now(),
                                                       .address = address,
                                                       .bytes = bytes,
                                                       .stack = take_stack(allocator, frame),
                                                       .device = (uint64_t)device,
                                                       .allocator = allocator}});
    errno = saved;
}

void allocators_record_free(uintptr_t address)
{
    int saved = errno;

    recorder_write(
        &(struct record){RECORD_TENSOR, .tensor = {.time = recorder_now(), .address = address}});
    errno = saved;
}

void allocators_record_failure(enum tensor_allocator allocator, uint64_t bytes, int device)
{
    int saved = errno;

    if (is_recordable(device))
        recorder_write(
            &(struct record){RECORD_TENSOR_FAILED, .tensor_failed = {.time = recorder_now(),
                                                                     .bytes = bytes,
                                                                     .stack = stack_capture(),
                                                                     .device = (uint64_t)device,
                                                                     .allocator = allocator}});
    errno = saved;
}
