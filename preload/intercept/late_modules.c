#include "preload/intercept/late_modules.h"

#include "collector/cupti/library.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/imports.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/python_attach.h"
#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/framework.h"
#include "preload/intercept/entries.h"
#include "preload/intercept/library_routes.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/*
 * The start-up code of every library calls this if anything defines it, for gprof's sake. That is
 * after the library has been relocated, and before its constructors can call CUDA.
 */
EXPORT void late_modules_on_start(void) __asm__("__gmon_start__");

static atomic_bool is_watching, hears_starts;

static struct dl_phdr_info own_module;
static size_t early_count; /* of the modules that the process started with */

static bool is_in(uintptr_t address, const char *library)
{
    struct dl_phdr_info module;

    return modules_find_holder(address, &module) &&
           strncmp(basename(module.dlpi_name), library, strlen(library)) == 0;
}

static bool is_loaded(const char *library)
{
    char *path = modules_find_loaded(library, NULL);
    bool is_found = path;

    free(path);
    return is_found;
}

/* A function from any other library, such as the plugin's own wrapper, is left alone. */
static bool stands_in(const struct import *import, uintptr_t ours, const char *library)
{
    if (imports_is_lazy(import))
        return (uintptr_t)real_dlsym(RTLD_DEFAULT, import->name) == ours && is_loaded(library);
    return *import->slot != ours && is_in(*import->slot, library);
}

static uintptr_t for_cuda_call(const struct import *import)
{
    const char *name = import->name;
    const struct entry_point *entry = entries_find(name);

    if (entry)
        return stands_in(import, (uintptr_t)entry->stub,
                         entry->flags & IN_CUPTI ? "libcupti.so" : "libcuda.so")
                   ? (uintptr_t)entry->stub
                   : 0;
    if (cupti_shares(name))
        return *import->slot ? (uintptr_t)real_dlsym(cupti.handle, name) : 0;
    return 0;
}

struct rival_search {
    const char *name;
    size_t seen;
};

static int is_late_rival(struct dl_phdr_info *module, size_t size, void *argument)
{
    struct rival_search *search = argument;

    (void)size;
    return ++search->seen > early_count && imports_offered_by(module, search->name);
}

/*
 * Whatever else this library exports stands in for the C library's function of that name. A lazy
 * import might go to a library that came with the plugin, so it is left alone if one has the name.
 */
static uintptr_t for_libc_call(const struct import *import)
{
    uintptr_t ours = imports_offered_by(&own_module, import->name);

    if (!ours || !(stands_in(import, ours, "libc.so") || stands_in(import, ours, "libdl.so")))
        return 0;
    return imports_is_lazy(import) &&
                   modules_search(is_late_rival, &(struct rival_search){import->name})
               ? 0
               : ours;
}

static void bind_import(const struct import *import, void *has_failed)
{
    const char *name = import->name;

    /* Most imports of a large library are C++'s long names, and the C library has none of those. */
    uintptr_t function = name[0] == '_' && name[1] == 'Z'   ? 0
                         : name[0] == 'c' && name[1] == 'u' ? for_cuda_call(import)
                                                            : for_libc_call(import);

    if (!function)
        function = library_routes_for_import(import);
    if (function && function != *import->slot && !imports_rebind(import, function))
        *(bool *)has_failed = true;
}

/* The program itself is never deeply bound, and is there before CUPTI. */
static void bind_module_at(uintptr_t address)
{
    struct dl_phdr_info module;
    bool has_failed = false;
    int saved = errno;

    if (modules_find_holder(address, &module) && *module.dlpi_name) {
        imports_visit(&module, bind_import, &has_failed);
        frameworks_on_start(&module);
        python_attach_expect(&module);
    }
    if (has_failed)
        recorder_warn("%s could not be bound to cuprof, so its CUDA calls may be missing",
                      module.dlpi_name);
    errno = saved;
}

RUNS_EARLY void late_modules_on_start(void)
{
    if (late_modules_are_watched())
        bind_module_at((uintptr_t)__builtin_extract_return_addr(__builtin_return_address(0)));
}

RUNS_EARLY bool late_modules_are_watched(void)
{
    return atomic_load_explicit(&is_watching, memory_order_relaxed);
}

static bool has_start_code(const struct link_map *map)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_INIT)
            return true;
    return false;
}

/* A program built for gprof has its own __gmon_start__, and a library may lack start-up code. */
void late_modules_catch_up(void *handle)
{
    static _Atomic uint64_t last;
    struct link_map *map;

    if (dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0 || (hears_starts && has_start_code(map)))
        return;

    uint64_t identity = (uintptr_t)map + (modules_generation() << 48);

    if (last != identity)
        bind_module_at((uintptr_t)map->l_ld);
    last = identity;
}

static int count_early(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (modules_segment_at(module, PT_LOAD, (uintptr_t)&own_module))
        own_module = *module;
    early_count++;
    return 0;
}

__attribute__((constructor(102))) static void begin_watching(void)
{
    modules_search(count_early, NULL);
    hears_starts =
        (uintptr_t)real_dlsym(RTLD_DEFAULT, "__gmon_start__") == (uintptr_t)late_modules_on_start;
    is_watching = true;
}
