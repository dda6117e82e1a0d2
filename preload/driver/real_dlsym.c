#include "preload/driver/real_dlsym.h"

#include "common/arch/arch.h"

#include <dlfcn.h>
#include <stddef.h>

union found_dlsym {
    void *address;
    dlsym_function dlsym;
};

RUNS_EARLY dlsym_function real_dlsym_function(void)
{
    static const char *const versions[] = {ARCH_DLSYM_VERSIONS};
    static _Atomic dlsym_function next;
    union found_dlsym found = {.dlsym = next};

    if (found.address)
        return found.dlsym;
    for (size_t i = 0; !found.address && i < sizeof versions / sizeof *versions; i++)
        found.address = dlvsym(RTLD_NEXT, "dlsym", versions[i]);

    /* That is the C library's. Another preloaded library may want to see the call first. */
    union found_dlsym other = {.address = found.dlsym(RTLD_NEXT, "dlsym")};

    if (other.address)
        found = other;
    next = found.dlsym;
    return found.dlsym;
}

RUNS_EARLY void *real_dlsym(void *handle, const char *name)
{
    /* Not a tail call: RTLD_NEXT must see a return address in this library. */
    void *volatile symbol = real_dlsym_function()(handle, name);

    return symbol;
}
