/*
 * RMM's resources are templates, compiled into their users. But every device_buffer, and so every
 * device_uvector, column of cuDF and DeviceBuffer, gets and returns its memory in two functions of
 * librmm, which the library calls through its own linkage table. Those two slots are rebound.
 */
#include "collector/recording/recorder.h"
#include "collector/stacks/imports.h"
#include "collector/stacks/modules.h"
#include "preload/frameworks/allocators.h"
#include "preload/frameworks/framework.h"

#include <fnmatch.h>
#include <string.h>
#include <unwind.h>

enum { ALLOCATE, DEALLOCATE, FUNCTIONS };

/* From 26.08 each release has a namespace of its own inside rmm. */
static const char *const names[FUNCTIONS] = {
    [ALLOCATE] = "_ZN3rmm*13device_buffer14allocate_asyncEm",
    [DEALLOCATE] = "_ZN3rmm*13device_buffer16deallocate_asyncEv",
};

struct device_buffer {
    void *data;
    size_t size;
};

static union rmm_function {
    uintptr_t address;
    void (*allocate)(struct device_buffer *buffer, size_t bytes);
    void (*deallocate)(struct device_buffer *buffer);
} originals[FUNCTIONS];

static _Thread_local size_t requested __attribute__((tls_model("initial-exec")));

/* The C++ ABI puts an exception's type this many words before the part that unwinders see. */
static bool is_out_of_memory(const struct _Unwind_Exception *exception)
{
    enum { TYPE_WORDS_BEFORE = 10 };
    const uint64_t thrown_by_gnu_cxx = UINT64_C(0x474e5543432b2b00);

    if (exception->exception_class != thrown_by_gnu_cxx)
        return false;

    const char *const *type = ((const void *const *)exception)[-TYPE_WORDS_BEFORE];

    return strstr(type[1], "13out_of_memory");
}

/*
 * A failure is an exception, and C cannot catch one. But the unwinder consults each frame's
 * personality routine as it looks for a handler: before any destructor has freed a buffer, and even
 * if there is no handler.
 */
__attribute__((used, visibility("hidden"))) _Unwind_Reason_Code
rmm_watch_exception(int version, _Unwind_Action actions, uint64_t kind,
                    struct _Unwind_Exception *exception, struct _Unwind_Context *context);

_Unwind_Reason_Code rmm_watch_exception(int version, _Unwind_Action actions, uint64_t kind,
                                        struct _Unwind_Exception *exception,
                                        struct _Unwind_Context *context)
{
    (void)version;
    (void)kind;
    (void)context;
    if ((actions & _UA_SEARCH_PHASE) && allocators_are_watched() && is_out_of_memory(exception))
        allocators_record_failure(ALLOCATOR_RMM, requested, allocators_current_device());
    return _URC_CONTINUE_UNWIND;
}

static void allocate(struct device_buffer *buffer, size_t bytes)
{
    /* 0x1b: the routine's address is written as four bytes, relative to their own. */
    __asm__(".cfi_personality 0x1b, rmm_watch_exception");
    requested = bytes;
    originals[ALLOCATE].allocate(buffer, bytes);

    /* A version with its members in another order fails the comparison. */
    if (bytes && buffer->size == bytes && allocators_are_watched())
        allocators_record(ALLOCATOR_RMM, (uintptr_t)buffer->data, bytes,
                          allocators_device_of(buffer->data), __builtin_frame_address(0));
}

static void deallocate(struct device_buffer *buffer)
{
    if (buffer->data && allocators_are_watched())
        allocators_record_free((uintptr_t)buffer->data);
    originals[DEALLOCATE].deallocate(buffer);
}

static void consider(const struct import *import, void *argument)
{
    struct import *found = argument;

    for (size_t i = 0; i < FUNCTIONS; i++)
        if (fnmatch(names[i], import->name, 0) == 0)
            found[i] = *import;
}

/* Of two copies of the library, the first is watched. */
static void on_start(const struct dl_phdr_info *library)
{
    struct import found[FUNCTIONS] = {0};
    uintptr_t addresses[FUNCTIONS];

    if (!process.settings.level || originals[ALLOCATE].address ||
        fnmatch("librmm[.-]*", basename(library->dlpi_name), 0) != 0)
        return;
    imports_visit_own(library, consider, found);
    for (size_t i = 0; i < FUNCTIONS; i++)
        if (!found[i].slot || !(addresses[i] = imports_offered_by(library, found[i].name)))
            return;
    for (size_t i = 0; i < FUNCTIONS; i++)
        originals[i].address = addresses[i];
    if (imports_rebind(&found[DEALLOCATE], (uintptr_t)deallocate))
        imports_rebind(&found[ALLOCATE], (uintptr_t)allocate);
}

static int start_early_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    on_start(library);
    return 0;
}

static void prepare(void)
{
    modules_search(start_early_library, NULL);
}

const struct framework rmm_framework = {.prepare = prepare, .on_start = on_start};
