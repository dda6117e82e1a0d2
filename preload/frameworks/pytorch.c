/*
 * PyTorch's allocator reports every tensor to two functions in libc10, and a preloaded definition
 * receives those calls. Their mangled names fix their parameters, so a version that changes them
 * passes cuprof by.
 */
#include "collector/annotations/ranges.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/layers.h"
#include "collector/stacks/likely.h"
#include "collector/stacks/python.h"
#include "collector/stacks/shared_frames.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/frameworks/originals.h"
#include "preload/frameworks/pytorch_parts.h"
#include "preload/frameworks/tensor_queue.h"

#include <errno.h>

#define USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define SHORTAGE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

enum { DEVICE_CUDA = 1, RETAKE_PERIOD = 1024, LIGHT_RETAKE_PERIOD = 16384 };

/* Kept as the note of a likely stack. The second is inside backward() or grad(). */
enum tensor_place { ELSEWHERE, IN_BACKWARD_CALL, IN_MAKING_OF_MODEL };

struct torch_device {
    int8_t type, index;
};

EXPORT void pytorch_usage(void *address, int64_t bytes, size_t allocated, size_t reserved,
                          struct torch_device device) __asm__(USAGE);
EXPORT void pytorch_shortage(int64_t bytes, size_t allocated, size_t reserved,
                             struct torch_device device) __asm__(SHORTAGE);

HOT_DATA static struct shared_frames backward;

union torch_function {
    void *address;
    __typeof__(pytorch_usage) *usage;
    __typeof__(pytorch_shortage) *shortage;
};

static union torch_function original(void *_Atomic *found, const char *name, const void *caller)
{
    if (!*found)
        *found = originals_find(name, caller);
    return (union torch_function){*found};
}

static bool is_in_layers_package(const char *file, void *unused)
{
    (void)unused;
    return strstr(file, "/torch/nn/modules/");
}

static enum tensor_place place_of_tensor(void)
{
    if (!this_thread.shared_frames && python_is_in_file("/torch/autograd/__init__.py"))
        return IN_BACKWARD_CALL;
    return layers_are_wanted() && !python_layer() && python_find_file(is_in_layers_package, NULL)
               ? IN_MAKING_OF_MODEL
               : ELSEWHERE;
}

COLD static struct likely_call learn_stack(uint64_t key)
{
    int saved = errno;
    struct likely_call call = {key, stack_capture()};

    call.note = place_of_tensor();
    likely_keep(call);
    errno = saved;
    return call;
}

static bool is_wanted(struct torch_device device)
{
    return USUALLY(device.type == DEVICE_CUDA) && USUALLY(device.index >= 0) &&
           USUALLY(process.settings.level >= 1) && USUALLY(recorder_is_open()) &&
           USUALLY(!this_thread.is_inside);
}

COLD static void share_with_backward(void)
{
    int saved = errno;

    shared_frames_begin(&backward, ranges_current_scope());
    errno = saved;
}

COLD static void adopt_if_frameless(void)
{
    if (backward.owner != thread_id() && !python_signature())
        this_thread.shared_frames = &backward;
}

/*
 * The backward pass runs on threads with no Python frames and no ranges. Its caller first allocates
 * the loss's gradient, and that is when it shares its own.
 */
static uint32_t take_stack(const void *frame)
{
    if (backward.signature && !this_thread.shared_frames)
        adopt_if_frameless();

    bool is_retake = thread_sample(process.settings.light ? LIGHT_RETAKE_PERIOD : RETAKE_PERIOD);
    struct likely_call call = likely_find_tensor(frame, is_retake);

    if (!call.stack || is_retake)
        call = learn_stack(call.key);
    if (SELDOM(call.note == IN_MAKING_OF_MODEL))
        layers_doubt();
    if (call.note == IN_BACKWARD_CALL)
        share_with_backward();
    else
        shared_frames_end(&backward);
    return call.stack;
}

/* The allocator holds its lock, so these records are in the order of its own books. */
HOT void pytorch_usage(void *address, int64_t bytes, size_t allocated, size_t reserved,
                       struct torch_device device)
{
    HOT_DATA static void *_Atomic found;
    union torch_function next = original(&found, USAGE, __builtin_return_address(0));

    if (is_wanted(device) && USUALLY(address)) {
        struct record_tensor tensor = {.address = (uintptr_t)address,
                                       .device = (uint8_t)device.index};

        pytorch_disclose();
        pytorch_autograd_before_tensor();
        if (bytes > 0) {
            tensor.bytes = (uint64_t)bytes;
            tensor.reserved = reserved;
            tensor.stack = take_stack(__builtin_frame_address(0));
        }
        tensor_queue_put(tensor);
    }
    if (USUALLY(next.address && next.usage != pytorch_usage))
        next.usage(address, bytes, allocated, reserved, device);
}

void pytorch_shortage(int64_t bytes, size_t allocated, size_t reserved, struct torch_device device)
{
    static void *_Atomic found;
    int saved = errno;
    union torch_function next = original(&found, SHORTAGE, __builtin_return_address(0));

    if (is_wanted(device))
        tensor_queue_put_failure((struct record_tensor_failed){.bytes = (uint64_t)bytes,
                                                               .stack = stack_capture(),
                                                               .allocated = allocated,
                                                               .reserved = reserved,
                                                               .device = (uint8_t)device.index});
    errno = saved;
    if (next.address && next.shortage != pytorch_shortage)
        next.shortage(bytes, allocated, reserved, device);
}
