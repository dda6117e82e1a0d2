#include "preload/intercept/entries.h"

#include "collector/cupti/library.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/util/heat.h"
#include "preload/driver/driver.h"
#include "preload/driver/real_dlsym.h"
#include "preload/hooks/hooks.h"
#include "preload/intercept/escapes.h"
#include "preload/intercept/lifecycle.h"
#include "preload/pool/cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

enum {
#define ENTRY(id, ...) id##_index,
#include "preload/intercept/entries.def"
#undef ENTRY
    ENTRY_COUNT
};

#define ENTRY(id, name, ...) EXPORT int id(ABI_PARAMETERS) __asm__(name);
#include "preload/intercept/entries.def"
#undef ENTRY

static CUresult hook_init(struct hooked_call *call);
static CUresult hook_get_proc_address(struct hooked_call *call);

static struct entry_point entries[ENTRY_COUNT] = {
#define ENTRY(id, name, variant, entry_flags, ...)                                                 \
    {name, id, .flags = (variant) | (entry_flags), .hook = __VA_ARGS__},
#include "preload/intercept/entries.def"
#undef ENTRY
};

static abi_function as_function(void *symbol)
{
    abi_function function;

    memcpy(&function, &symbol, sizeof function);
    return function;
}

COLD bool entries_resolve(struct entry_point *entry)
{
    bool was_inside = this_thread.is_inside;

    this_thread.is_inside = true;

    void *library = entry->flags & IN_CUPTI ? cupti_program_copy() : driver_handle();
    void *direct = library ? real_dlsym(library, entry->name) : NULL;
    void *next = direct && cupti_shares(entry->name) ? direct : real_dlsym(RTLD_NEXT, entry->name);

    dlerror();
    this_thread.is_inside = was_inside;
    entry->direct = as_function(direct ? direct : next);
    entry->next = as_function(next ? next : direct);
    return next || direct;
}

struct entry_point *entries_find(const char *name)
{
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        if (strcmp(entries[i].name, name) == 0)
            return &entries[i];
    return NULL;
}

static void resolve_all_in_driver(void)
{
    static atomic_bool resolved;

    for (size_t i = 0; !resolved && i < ENTRY_COUNT; i++)
        if (!(entries[i].flags & IN_CUPTI))
            entries_resolve(&entries[i]);
    resolved = true;
}

/* A later first call then needs no lock of the loader's, which a waiting constructor may hold. */
static CUresult hook_init(struct hooked_call *call)
{
    CUresult result = lifecycle_start(call);

    if (result == CUDA_SUCCESS)
        resolve_all_in_driver();
    return result;
}

/* The entry whose function in the driver is at `address`, or NULL. */
static struct entry_point *entries_find_direct(const void *address)
{
    abi_function function = as_function((void *)address);

    resolve_all_in_driver();
    for (size_t i = 0; function && i < ENTRY_COUNT; i++)
        if (entries[i].direct == function)
            return &entries[i];
    return NULL;
}

/* The address that the driver returns names the exact version and stream variant it chose. */
static CUresult hook_get_proc_address(struct hooked_call *call)
{
    void **found = call_pointer(call, 2);
    CUresult result = call_forward(call);
    struct entry_point *entry =
        result == CUDA_SUCCESS && found ? entries_find_direct(*found) : NULL;

    if (entry)
        memcpy(found, &entry->stub, sizeof *found);
    return result;
}

__attribute__((always_inline)) static inline int run_hook(struct hooked_call *call,
                                                          const void *frame, hook_function hook)
{
    struct thread_state *thread = &this_thread;
    int saved = *thread->errno_place;

    thread->hook_frame = frame;
    atomic_signal_fence(memory_order_seq_cst);
    thread->is_inside = true;

    CUresult result = hook(call);

    if (SELDOM(result != CUDA_SUCCESS) && !(call->entry->flags & IN_CUPTI))
        cache_note_error(result);
    thread->is_inside = false;
    atomic_signal_fence(memory_order_seq_cst);
    thread->hook_frame = NULL;
    *thread->errno_place = saved;
    return (int)result;
}

/* A thread's or an entry's first call, a nested one, or one while cuprof is not active. */
COLD static int dispatch_unusual(struct hooked_call *call, const void *frame)
{
    struct entry_point *entry = call->entry;
    struct thread_state *thread = &this_thread;
    int saved = errno;

    /* Which copy of CUPTI the program means can change as it loads libraries. */
    bool exists = (entry->next && !(entry->flags & IN_CUPTI)) || entries_resolve(entry);

    errno = saved;
    if (!exists)
        return entry->flags & IN_CUPTI ? CUPTI_ERROR_NOT_INITIALIZED : CUDA_ERROR_NOT_FOUND;
    /* Another interposer below us may have been handed our stub as its "real" function. */
    if (thread->is_inside && !escapes_recover(frame))
        return abi_call(entry->direct, call->words);
    if (!lifecycle_is_active() && !(entry->flags & ALWAYS))
        return (int)call_forward(call);
    if (!thread->errno_place) {
        thread->errno_place = &errno;
        escapes_watch_thread();
    }
    errno = saved;
    return run_hook(call, frame, entry->hook);
}

/* The row's flags and hook come as constants: a processor that has forgotten a call through a
 * pointer guesses it wrong. */
__attribute__((always_inline)) static inline int
dispatch(struct hooked_call *call, const void *frame, unsigned flags, hook_function hook)
{
    bool is_usual = !(flags & IN_CUPTI) && call->entry->next && !this_thread.is_inside &&
                    this_thread.errno_place && lifecycle_is_active();

    return USUALLY(is_usual) ? run_hook(call, frame, hook) : dispatch_unusual(call, frame);
}

/* Frameworks call these at nearly every operation, so they lie beside the HOT code. */
__attribute__((hot)) int stub_cuLaunchKernel(ABI_PARAMETERS), stub_cuLaunchKernelEx(ABI_PARAMETERS),
    stub_cuMemcpyDtoDAsync_v2(ABI_PARAMETERS), stub_cuMemsetD8Async(ABI_PARAMETERS),
    stub_cuDeviceGetAttribute(ABI_PARAMETERS), stub_cuKernelGetFunction(ABI_PARAMETERS),
    stub_cuKernelGetAttribute(ABI_PARAMETERS),
    stub_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(ABI_PARAMETERS);

#define ENTRY(id, name, variant, entry_flags, ...)                                                 \
    int id(ABI_PARAMETERS)                                                                         \
    {                                                                                              \
        const struct entry_point row = {.flags = (entry_flags), .hook = __VA_ARGS__};              \
                                                                                                   \
        return dispatch(&(struct hooked_call){&entries[id##_index], {ABI_ARGUMENTS}},              \
                        __builtin_frame_address(0), row.flags, row.hook);                          \
    }
#include "preload/intercept/entries.def"
#undef ENTRY
