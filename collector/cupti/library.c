#include "collector/cupti/library.h"

#include "collector/recording/recorder.h"
#include "collector/stacks/modules.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* The versions whose record layouts activity.c is known to match: CUDA 12.0 to 13.x. */
enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13, OLDEST_VERSION = 18, NEWEST_VERSION = 139999 };

struct cupti cupti;

static atomic_bool is_shared;

static void *open_in(const char *folder, const char *below, int major)
{
    char *path;

    if (!folder || asprintf(&path, "%s%slibcupti.so.%d", folder, below, major) < 0)
        return NULL;

    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);

    free(path);
    return handle;
}

/* A Python environment's own copy comes first: a later `import torch` will get ours by name. */
static void *open_beside(const char *library, int major)
{
    char *path = modules_find_loaded(library, NULL), *slash = path ? strrchr(path, '/') : NULL;
    void *handle = NULL;

    if (slash) {
        *slash = '\0';
        handle = open_in(path, "/", major);
        if (!handle)
            handle = open_in(path, "/../../cuda_cupti/lib/", major);
    }
    free(path);
    return handle;
}

/* `lib` is a Python environment's folder of that name. NVIDIA's wheels moved CUPTI with CUDA 13. */
static void *open_in_environment(const char *lib, int major)
{
    static const char *const packages[] = {"site-packages", "dist-packages"};
    DIR *folder = lib ? opendir(lib) : NULL;
    void *handle = NULL;

    for (const struct dirent *entry; folder && !handle && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, "python3", strlen("python3")) != 0)
            continue;
        for (size_t i = 0; !handle && i < sizeof packages / sizeof *packages; i++) {
            char below[NAME_MAX + 64];

            snprintf(below, sizeof below, "/%s/%s/nvidia/%s/lib/", entry->d_name, packages[i],
                     major == 12 ? "cuda_cupti" : "cu13");
            handle = open_in(lib, below, major);
        }
    }
    if (folder)
        closedir(folder);
    return handle;
}

static void *open_with_runtime(int major)
{
    void *handle = open_beside("libcudart.so", major);

    return handle ? handle : open_beside("libnvrtc.so", major);
}

static void *open_with_active_python(int major)
{
    const char *prefix = getenv("VIRTUAL_ENV");
    char *lib;

    if (!prefix || asprintf(&lib, "%s/lib", prefix) < 0)
        return NULL;

    void *handle = open_in_environment(lib, major);

    free(lib);
    return handle;
}

/* An environment need not be activated: its interpreter, or a script in its bin folder, is run. */
static void *open_with_program(int major)
{
    const char *program = (const char *)getauxval(AT_EXECFN);
    const char *slash = program ? strrchr(program, '/') : NULL;
    char *lib;

    if (!slash || asprintf(&lib, "%.*s/../lib", (int)(slash - program), program) < 0)
        return NULL;

    void *handle = open_in_environment(lib, major);

    free(lib);
    return handle;
}

/* The wheel puts this library into the environment's lib folder. */
static void *open_with_cuprof(int major)
{
    char *lib = recorder_installed_path("");
    void *handle = open_in_environment(lib, major);

    free(lib);
    return handle;
}

static void *open_from_system(int major)
{
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                              "/usr/local/cuda", CUDA_ROOT_AT_BUILD};
    static const char *const below[] = {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"};
    void *handle = open_in("", "", major);

    for (size_t i = 0; i < sizeof toolkits / sizeof *toolkits; i++)
        for (size_t j = 0; !handle && j < sizeof below / sizeof *below; j++)
            handle = open_in(toolkits[i], below[j], major);
    return handle;
}

/* Nearness to the program counts for more than the version, since it may load that copy later. */
static void *search(int newest)
{
    static void *(*const places[])(int major) = {open_with_runtime, open_with_program,
                                                 open_with_active_python, open_with_cuprof,
                                                 open_from_system};
    void *handle = NULL;

    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        for (int major = newest; !handle && major >= OLDEST_MAJOR; major--)
            handle = places[i](major);
    return handle;
}

static void *open_library(int driver_major, char *why, size_t size)
{
    /* Two copies in one process silently take each other's records. */
    char *loaded = modules_find_loaded("libcupti.so", NULL);
    const char *path = loaded ? loaded : process.settings.cupti;
    int newest = driver_major < NEWEST_MAJOR ? driver_major : NEWEST_MAJOR;
    void *handle = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : search(newest);

    if (!handle && path)
        snprintf(why, size, "CUPTI could not be loaded (%s)", dlerror());
    else if (!handle && newest < OLDEST_MAJOR)
        snprintf(why, size, "the driver is older than CUDA %d", OLDEST_MAJOR);
    else if (!handle)
        snprintf(why, size, "libcupti.so.%d was not found; give its path with --cupti", newest);
    free(loaded);
    return handle;
}

static void find(void *function, const char *name, const char **missing)
{
    void *symbol = dlsym(cupti.handle, name);

    memcpy(function, &symbol, sizeof symbol);
    if (!symbol)
        *missing = name;
}

/* The program's calls to each are already bound, so it is too late to share one. */
static bool program_has_several(void)
{
    char *first = modules_find_loaded("libcupti.so", NULL);
    char *second = first ? modules_find_loaded("libcupti.so", first) : NULL;
    bool has_several = second;

    free(first);
    free(second);
    return has_several;
}

bool cupti_load(int driver_version, char *why, size_t size)
{
    const char *missing = NULL;

    if (program_has_several()) {
        snprintf(why, size, "the program has loaded two copies of CUPTI, and only one can attach");
        return false;
    }
    cupti.handle = open_library(driver_version / 1000, why, size);
    if (!cupti.handle)
        return false;
#define X(name) find((void *)&cupti.name, "cupti" #name, &missing);
    CUPTI_REQUIRED(X)
    if (missing) {
        snprintf(why, size, "this CUPTI lacks %s", missing);
        return false;
    }
    CUPTI_SAMPLING(X)
#undef X
    cupti.can_sample = !missing;
    find((void *)&cupti.GetGraphNodeId, "cuptiGetGraphNodeId", &missing);
    find((void *)&cupti.GetGraphExecId, "cuptiGetGraphExecId", &missing);
    if (cupti.GetVersion(&cupti.version) != CUPTI_SUCCESS || cupti.version < OLDEST_VERSION ||
        cupti.version > NEWEST_VERSION) {
        snprintf(why, size,
                 "CUPTI version %u is not from CUDA %d or %d, whose records cuprof knows",
                 cupti.version, OLDEST_MAJOR, NEWEST_MAJOR);
        return false;
    }
    return true;
}

const char *cupti_error_name(CUptiResult result)
{
    const char *name = NULL;

    return cupti.GetResultString(result, &name) == CUPTI_SUCCESS && name ? name : "unknown error";
}

void cupti_begin_sharing(void)
{
    is_shared = true;
}

/* A program may refuse to start with another version than the one that it came with. */
bool cupti_shares(const char *name)
{
    return is_shared && strncmp(name, "cupti", strlen("cupti")) == 0 &&
           strcmp(name, "cuptiGetVersion") != 0;
}

char *cupti_second_copy(void)
{
    struct link_map *ours = NULL;

    if (cupti.handle)
        dlinfo(cupti.handle, RTLD_DI_LINKMAP, &ours);
    return modules_find_loaded("libcupti.so", ours ? ours->l_name : NULL);
}

void *cupti_program_copy(void)
{
    char *path = is_shared ? NULL : cupti_second_copy();
    void *handle = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : cupti.handle;

    free(path);
    return handle;
}
