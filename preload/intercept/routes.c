/*
 * The exported dlsym and dlclose. A program comes to hold a driver function by linking, by dlsym or
 * by cuGetProcAddress; entries.c serves the other two. Also here: calls that take none of these
 * routes, and calls that would pass through two copies of this library.
 */
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "preload/driver/driver.h"
#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/framework.h"
#include "preload/intercept/entries.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

EXPORT const char *asan_default_options(void) __asm__("__asan_default_options");

union found_symbol {
    void *address;
    abi_function function;
    int (*dlclose)(void *handle);
    CUresult (*get_context)(CUcontext *context);
};

/* The process that last looked a symbol up in a library that it had opened. */
static _Atomic pid_t plugin_user;
static atomic_bool needs_no_warning;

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
    if (handle == RTLD_NEXT || handle == RTLD_DEFAULT)
        return real_dlsym_function();

    const struct framework *framework = name ? frameworks_find(name) : NULL;

    plugin_user = getpid();
    return framework ? framework->look_up : real_dlsym_function();
}

static int real_dlclose(void *handle)
{
    static void *_Atomic next;

    if (!next)
        next = real_dlsym(RTLD_NEXT, "dlclose");
    return (union found_symbol){.address = next}.dlclose(handle);
}

static bool driver_has_started(void)
{
    char *path = modules_find_loaded("libcuda.so", NULL);
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    union found_symbol found = {.address = library ? real_dlsym(library, "cuCtxGetCurrent") : NULL};
    CUcontext context;
    CUresult result = found.address ? found.get_context(&context) : CUDA_ERROR_NOT_INITIALIZED;

    if (library)
        real_dlclose(library);
    free(path);
    return result == CUDA_SUCCESS || result == CUDA_ERROR_DEINITIALIZED;
}

/*
 * A deeply bound plugin finds the driver ahead of us. Binding it otherwise could break it, and
 * patching it later would miss its constructors' calls, so it is left alone. A driver that has
 * started though we saw no cuInit gives it away.
 */
static void warn_if_bypassed(void)
{
    int saved = errno;

    if (!driver.version && !needs_no_warning && !this_thread.is_inside && plugin_user == getpid() &&
        driver_has_started() && !atomic_exchange(&needs_no_warning, true))
        recorder_warn("the program called CUDA past cuprof, as a library opened with RTLD_DEEPBIND "
                      "does, so nothing was recorded; open it without that flag, or link it with "
                      "libcuprof.so ahead of the CUDA libraries");
    errno = saved;
}

__attribute__((destructor)) static void look_back(void)
{
    warn_if_bypassed();
}

/* Unlike dlopen, dlclose does not depend on who calls it, so it is safe to wrap. */
EXPORT int dlclose(void *handle)
{
    /* The driver may go with the plugin. */
    warn_if_bypassed();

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
    needs_no_warning = true;
    if (!injected || !*injected || strcmp(basename(injected), "libcuprof.so") == 0)
        setenv(nvtx, owner.dli_fname, 1);
}

/* A program built with AddressSanitizer otherwise refuses to start under any LD_PRELOAD. */
RUNS_EARLY const char *asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
