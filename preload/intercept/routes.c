/*
 * The exported dlsym and dlclose. A program comes to hold a driver function by linking, by dlsym or
 * by cuGetProcAddress; entries.c serves the other two.
 */
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "preload/driver/real_dlsym.h"
#include "preload/intercept/entries.h"

#include <dlfcn.h>
#include <errno.h>

EXPORT const char *asan_default_options(void) __asm__("__asan_default_options");

union found_symbol {
    void *address;
    abi_function function;
    int (*dlclose)(void *handle);
};

static void *lookup(void *handle, const char *name)
{
    struct entry_point *entry = entries_find(name);
    int saved = errno;
    bool exists = entries_resolve(entry);
    union found_symbol found = {.address = real_dlsym(handle, name)};

    /* A program that looks for CUDA must not find it just because we export the name. */
    if (found.function == entry->stub && !exists)
        found.address = real_dlsym(RTLD_NEXT, name);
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
    return real_dlsym_function();
}

/* Unlike dlopen, dlclose does not depend on who calls it, so it is safe to wrap. */
EXPORT int dlclose(void *handle)
{
    static void *_Atomic next;

    if (!next)
        next = real_dlsym(RTLD_NEXT, "dlclose");

    int result = (union found_symbol){.address = next}.dlclose(handle);

    modules_unloaded();
    return result;
}

/* A program built with AddressSanitizer otherwise refuses to start under any LD_PRELOAD. */
RUNS_EARLY const char *asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
