#include "collector/nvml/library.h"

#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/modules.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libnvidia-ml.so.1"

struct nvml nvml;

/* A search by name may find the toolkit's stub, which prints amid the program's output. */
static void *open_beside_driver(void)
{
    char *driver = modules_find_loaded("libcuda.so", NULL), *path;
    const char *slash = driver ? strrchr(driver, '/') : NULL;
    void *handle = NULL;

    if (slash && asprintf(&path, "%.*s/" LIBRARY, (int)(slash - driver), driver) >= 0) {
        handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        free(path);
    }
    free(driver);
    return handle;
}

static bool find(void *handle, void *function, const char *name)
{
    void *symbol = dlsym(handle, name);

    memcpy(function, &symbol, sizeof symbol);
    if (!symbol)
        note_write(NOTE_NO_GAUGES, "this NVML lacks %s", name);
    return symbol;
}

bool nvml_open(void)
{
    const char *named = process.settings.nvml;
    void *handle = named ? NULL : open_beside_driver();

    if (!handle)
        handle = dlopen(named ? named : LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        note_write(NOTE_NO_GAUGES, "NVML could not be loaded (%s)", dlerror());
        return false;
    }
#define X(name, parameters) &&find(handle, (void *)&nvml.name, "nvml" #name)
    if (!(find(handle, (void *)&nvml.ErrorString, "nvmlErrorString") NVML_FUNCTIONS(X)))
        return false;
#undef X

    /* With no flags: they would also hold for a program that starts NVML after this. */
    nvml_result result = nvml.Init_v2();

    if (result != NVML_OK)
        note_write(NOTE_NO_GAUGES, "NVML did not start (%s)", nvml.ErrorString(result));
    return result == NVML_OK;
}
