/*
 * The exported dlopen, dlsym and dlclose. A program comes to hold a driver function by linking, by
 * dlsym or by cuGetProcAddress; entries.c serves the other two. Also here: calls that would pass
 * through two copies of this library.
 */
#include "collector/cupti/library.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/framework.h"
#include "preload/intercept/entries.h"
#include "preload/intercept/late_modules.h"
#include "preload/intercept/library_routes.h"
#include "preload/intercept/nvtx_route.h"
#include "preload/intercept/other_namespaces.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

EXPORT const char *asan_default_options(void) __asm__("__asan_default_options");

union found_symbol {
    void *address;
    abi_function function;
    dlopen_function dlopen;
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
    else if (found.address && (found.function == entry->direct || cupti_shares(name)))
        found.function = entry->stub;
    errno = saved;
    return found.address;
}

/* In the default scope, the caller may have a copy of CUPTI among its own dependencies. */
static void *lookup_in_shared_cupti(void *handle, const char *name)
{
    void *ours = real_dlsym(cupti.handle, name), *found = real_dlsym(handle, name);
    char *second = found || handle != RTLD_DEFAULT ? NULL : cupti_second_copy();
    bool exists = found || second;

    free(second);
    return ours && exists ? real_dlsym(cupti.handle, name) : found;
}

RUNS_EARLY static void note_handle(void *handle)
{
    if (late_modules_are_watched() && !this_thread.is_inside && !other_namespaces_note(handle))
        late_modules_catch_up(handle);
}

RUNS_EARLY dlsym_function abi_choose_dlsym(void *handle, const char *name)
{
    if (handle == RTLD_NEXT || !name)
        return real_dlsym_function();

    dlsym_function for_nvtx = nvtx_route_finder(handle, name);

    if (for_nvtx)
        return for_nvtx;
    if (handle != RTLD_DEFAULT)
        note_handle(handle);
    if (name[0] == 'c' && name[1] == 'u' && !this_thread.is_inside) {
        if (entries_find(name))
            return lookup;
        if (cupti_shares(name))
            return lookup_in_shared_cupti;
    }
    if (library_routes_answer(handle, name))
        return library_routes_look_up;

    const struct framework *framework = handle != RTLD_DEFAULT ? frameworks_find(name) : NULL;

    return framework ? framework->look_up : real_dlsym_function();
}

RUNS_EARLY dlopen_function abi_choose_dlopen(const char *path, int mode)
{
    static void *_Atomic next;
    dlopen_function for_nvtx = nvtx_route_opener(path, mode);

    if (!next)
        next = real_dlsym(RTLD_NEXT, "dlopen");
    return for_nvtx ? for_nvtx : (union found_symbol){.address = next}.dlopen;
}

static int real_dlclose(void *handle)
{
    static void *_Atomic next;

    if (!next)
        next = real_dlsym(RTLD_NEXT, "dlclose");
    return (union found_symbol){.address = next}.dlclose(handle);
}

/* Unlike the other two, dlclose does not depend on who calls it, so it needs no jump. */
EXPORT int dlclose(void *handle)
{
    if (nvtx_route_is_handle(handle))
        return 0;
    other_namespaces_before_close(handle);

    int result = real_dlclose(handle);

    modules_unloaded();
    return result;
}

/* If two installations are preloaded, the first records. This runs before our other constructor. */
__attribute__((constructor(101))) static void defer_to_first_copy(void)
{
    static const char nvtx[] = "NVTX_INJECTION64_PATH";
    struct entry_point *init = entries_find("cuInit");
    const char *injected = getenv(nvtx);
    Dl_info owner, self;

    if ((union found_symbol){.address = real_dlsym(RTLD_DEFAULT, "cuInit")}.function ==
            init->stub ||
        !dladdr(real_dlsym(RTLD_DEFAULT, "cuprof_receive"), &owner) || !dladdr(init, &self) ||
        owner.dli_fbase == self.dli_fbase)
        return;
    init->flags &= ~(unsigned)ALWAYS;
    if (!injected || !*injected || strcmp(basename(injected), "libcuprof.so") == 0)
        setenv(nvtx, owner.dli_fname, 1);
}

/* A program built with AddressSanitizer otherwise refuses to start under any LD_PRELOAD. */
RUNS_EARLY const char *asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
