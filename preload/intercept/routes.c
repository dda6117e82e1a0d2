#include "preload/intercept/routes.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "common/arch/arch.h"
#include "preload/intercept/entries.h"

#include <dlfcn.h>
#include <errno.h>

/* Sanitizer runtimes call dlsym before their own memory is ready. */
#define RUNS_EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

EXPORT const char *asan_default_options(void) __asm__("__asan_default_options");

union symbol {
    void *address;
    dlsym_function dlsym;
    abi_function function;
    int (*dlclose)(void *handle);
};

RUNS_EARLY static dlsym_function next_dlsym(void)
{
    static const char *const versions[] = {ARCH_DLSYM_VERSIONS};
    static _Atomic dlsym_function next;
    union symbol found = {.dlsym = next};

    if (found.address)
        return found.dlsym;
    for (size_t i = 0; !found.address && i < sizeof versions / sizeof *versions; i++)
        found.address = dlvsym(RTLD_NEXT, "dlsym", versions[i]);

    /* That is the C library's. Another preloaded library may want to see the call first. */
    union symbol other = {.address = found.dlsym(RTLD_NEXT, "dlsym")};

    if (other.address)
        found = other;
    next = found.dlsym;
    return found.dlsym;
}

void *routes_real_dlsym(void *handle, const char *name)
{
    /* Not a tail call: RTLD_NEXT must see a return address in this library. */
    void *volatile symbol = next_dlsym()(handle, name);

    return symbol;
}

static void *lookup(void *handle, const char *name)
{
    struct entry_point *entry = entries_find(name);
    int saved = errno;
    bool exists = entries_resolve(entry);
    union symbol found = {.address = routes_real_dlsym(handle, name)};

    /* A program that looks for CUDA must not find it just because we export the name. */
    if (found.function == entry->stub && !exists)
        found.address = routes_real_dlsym(RTLD_NEXT, name);
    else if (found.address && found.function == entry->direct)
        found.function = entry->stub;
    errno = saved;
    return found.address;
}

RUNS_EARLY dlsym_function abi_choose_dlsym(void *handle, const char *name)
{
    if (handle != RTLD_NEXT && name && name[0] == 'c' && name[1] == 'u' && !this_thread.is_inside &&
        entries_find(name))
        return lookup;
    return next_dlsym();
}

/* The address that the driver returns names the exact version and stream variant it chose. */
CUresult hook_get_proc_address(struct call *call)
{
    union symbol *found = call_pointer(call, 2);
    CUresult result = call_forward(call);
    struct entry_point *entry =
        result == CUDA_SUCCESS && found ? entries_find_direct(found->address) : NULL;

    if (entry)
        found->function = entry->stub;
    return result;
}

/* Unlike dlopen, dlclose does not depend on who calls it, so it is safe to wrap. */
EXPORT int dlclose(void *handle)
{
    static void *_Atomic next;

    if (!next)
        next = routes_real_dlsym(RTLD_NEXT, "dlclose");

    int result = (union symbol){.address = next}.dlclose(handle);

    modules_unloaded();
    return result;
}

/* A program built with AddressSanitizer otherwise refuses to start under any LD_PRELOAD. */
RUNS_EARLY const char *asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
