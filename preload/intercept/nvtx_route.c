#include "preload/intercept/nvtx_route.h"

#include "collector/annotations/nvtx.h"
#include "collector/recording/recorder.h"
#include "preload/driver/real_dlsym.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE "NVTX_INJECTION64_PATH"

static char *own_path;
static void *_Atomic own_handle;

static struct {
    const char *name;
    void *address;
} starts[] = {{"InitializeInjectionNvtx2"}, {"InitializeInjectionNvtxExtension"}};

enum { START_COUNT = sizeof starts / sizeof *starts };

void nvtx_route_prepare(void)
{
    const char *injected = getenv(VARIABLE);
    bool is_set = injected && *injected;
    Dl_info self;

    if (!is_set && !nvtx_is_wanted())
        return;
    own_path = recorder_installed_path("libcuprof.so");
    if (!own_path || !dladdr(&own_path, &self))
        return;
    if (!is_set)
        setenv(VARIABLE, own_path, 1);

    void *handle = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);

    for (size_t i = 0; handle && i < START_COUNT; i++)
        starts[i].address = real_dlsym_function()(handle, starts[i].name);
    own_handle = handle;
}

static void *open_self(const char *path, int mode)
{
    (void)path, (void)mode;
    return own_handle;
}

RUNS_EARLY dlopen_function nvtx_route_opener(const char *path, int mode)
{
    return own_handle && mode == RTLD_LAZY && path && strcmp(path, own_path) == 0 ? open_self
                                                                                  : NULL;
}

static void *find_start(void *handle, const char *name)
{
    (void)handle;
    for (size_t i = 0; i < START_COUNT; i++)
        if (strcmp(name, starts[i].name) == 0)
            return starts[i].address;
    return NULL;
}

RUNS_EARLY dlsym_function nvtx_route_finder(const void *handle, const char *name)
{
    return nvtx_route_is_handle(handle) && find_start(NULL, name) ? find_start : NULL;
}

RUNS_EARLY bool nvtx_route_is_handle(const void *handle)
{
    return handle && handle == own_handle;
}
