#include "collector/unwind.h"

#include "collector/recorder.h"
#include "collector/unwind_guard.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdlib.h>

#define SONAME "libunwind.so.8"

int (*unwind_backtrace)(void **addresses, int capacity) = backtrace;

/* RTLD_LOCAL, because in the global scope libunwind takes over the program's C++ exceptions. */
static void *open_library(void)
{
    const int mode = RTLD_NOW | RTLD_LOCAL;

    if (process.settings.libunwind)
        return dlopen(process.settings.libunwind, mode);

    char *bundled = recorder_installed_path("cuprof/" SONAME);
    void *library = dlopen(SONAME, mode);

    if (!library && bundled && access(bundled, R_OK) == 0)
        library = dlopen(bundled, mode);
    free(bundled);
    return library;
}

void unwind_load(void)
{
    void *library = open_library();
    void *function = library ? dlsym(library, "unw_backtrace") : NULL;
    const char *reason = function ? "its use of descriptors could not be made safe" : dlerror();
    void *warm_up[1];

    if (function && unwind_guard(library))
        *(void **)&unwind_backtrace = function;
    else
        recorder_note(NOTE_SLOW_STACKS,
                      "libunwind is not in use (%s), so stacks come from the C library's slower "
                      "unwinder",
                      reason ? reason : "unknown cause");
    if (unwind_backtrace(warm_up, 1) > 0)
        recorder_progress()->measured |= MEASURED_STACKS;
    else
        recorder_note(NOTE_OTHER, "no unwinder works here, so nothing has a source line");
}
