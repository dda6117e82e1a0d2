#include "preload/frameworks/originals.h"

#include "common/util/heat.h"
#include "preload/driver/real_dlsym.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* Python loads its libraries privately, so they are found through the one that called. */
COLD void *originals_find(const char *name, const void *caller)
{
    int saved = errno;
    Dl_info library;
    void *next = real_dlsym(RTLD_NEXT, name);
    void *handle = !next && dladdr(caller, &library)
                       ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;

    if (handle)
        next = real_dlsym(handle, name);
    dlerror();
    errno = saved;
    return next;
}

bool originals_bind(void *library, void *function, const char *name)
{
    void *address = real_dlsym(library, name);

    memcpy(function, &address, sizeof address);
    return address;
}
