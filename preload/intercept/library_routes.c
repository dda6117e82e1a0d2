#include "preload/intercept/library_routes.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "preload/driver/real_dlsym.h"
#include "preload/libraries/mpi_library.h"
#include "preload/libraries/stand_ins.h"
#include "preload/libraries/torch_attention.h"

#include <dlfcn.h>
#include <string.h>

static atomic_bool is_wanted;

/* A program's own libcublas_wrapper.so is none of these. Wheels add a hash after a dash. */
static bool is_nvidias(const struct dl_phdr_info *module)
{
    static const char *const stems[] = {"libcublas",      "libcublasLt",  "libcufft", "libcudnn",
                                        "libcudnn_graph", "libcudnn_cnn", "libnccl"};
    const char *name = basename(module->dlpi_name);
    size_t length = strcspn(name, ".-");

    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
        if (strlen(stems[i]) == length && strncmp(name, stems[i], length) == 0)
            return true;
    return false;
}

static bool is_part_of_cudnn(const struct dl_phdr_info *module)
{
    return strncmp(basename(module->dlpi_name), "libcudnn_", strlen("libcudnn_")) == 0;
}

static bool is_mpis(const struct library_function *function)
{
    return *function->name == 'M';
}

/* A call that goes to a PMPI tool is left alone, and is seen when the tool passes it on. */
static uintptr_t stand_in_at(const char *name, uintptr_t address)
{
    const struct library_function *function = stand_ins_function(name);
    struct dl_phdr_info library;

    return address && modules_find_holder(address, &library) &&
                   imports_offered_by(&library, name) == address &&
                   (is_mpis(function) ? mpi_library_adopt(&library) : is_nvidias(&library))
               ? stand_ins_bind(function, address, &library)
               : 0;
}

struct provider_search {
    const char *name;
    const char *soname; /* of the library that the import's version asks for, or NULL */
    uintptr_t address;
    size_t count;
};

/* NVIDIA's symbols have their library's name for a version, so its other libraries cannot serve. */
static int count_provider(struct dl_phdr_info *module, size_t size, void *argument)
{
    struct provider_search *search = argument;
    uintptr_t address = imports_offered_by(module, search->name);
    bool is_passed_over =
        address &&
        (search->soname ? is_nvidias(module) && strcmp(imports_soname(module), search->soname) != 0
                        : is_part_of_cudnn(module));

    (void)size;
    if (address && !is_passed_over) {
        search->address = address;
        search->count++;
    }
    return 0;
}

/* Which of several the loader would take depends on the scope of whoever asks. */
static uintptr_t only_provider(const char *name, const char *soname)
{
    struct provider_search search = {name, soname};

    modules_search(count_provider, &search);
    return search.count == 1 ? search.address : 0;
}

/* A failure must not show in the program's dlerror. */
static uintptr_t in_global_scope(const char *name)
{
    void *found = real_dlsym(RTLD_DEFAULT, name);

    if (!found)
        dlerror();
    return (uintptr_t)found;
}

/* The global scope is asked too, since a rival with no GNU hash table is not otherwise seen. */
static uintptr_t foresee(const struct import *import)
{
    const char *soname = imports_source(import);
    uintptr_t address = soname ? only_provider(import->name, soname) : 0;
    uintptr_t global = address ? in_global_scope(import->name) : 0;
    struct dl_phdr_info rival;

    return !global || (modules_find_holder(global, &rival) && is_nvidias(&rival)) ? address : 0;
}

/* The symbols of MPI and NCCL have no versions, so the loader takes the first that it finds. */
static uintptr_t foresee_unversioned(const char *name)
{
    uintptr_t global = in_global_scope(name);

    return global ? global : only_provider(name, NULL);
}

static uintptr_t target_of(const struct import *import, const struct library_function *function)
{
    if (!imports_is_lazy(import))
        return *import->slot;
    return *function->name == 'c' ? foresee(import) : foresee_unversioned(import->name);
}

/* These libraries call each other for their own ends, as when cuDNN tries out algorithms. */
uintptr_t library_routes_for_import(const struct import *import)
{
    if (is_wanted && torch_attention_is_imported(import))
        return torch_attention_bind(
            import, imports_is_lazy(import) ? only_provider(import->name, NULL) : *import->slot);

    const struct library_function *function = is_wanted ? stand_ins_function(import->name) : NULL;

    if (!function || is_nvidias(import->module) || is_part_of_cudnn(import->module) ||
        (is_mpis(function) && mpi_library_is(import->module)))
        return 0;
    return stand_in_at(import->name, target_of(import, function));
}

/* The default scope is the caller's, which cuprof can stand for only if all must find the same. */
RUNS_EARLY bool library_routes_answer(void *handle, const char *name)
{
    if (!atomic_load_explicit(&is_wanted, memory_order_relaxed) || this_thread.is_inside ||
        !stand_ins_function(name))
        return false;
    if (handle != RTLD_DEFAULT)
        return true;

    uintptr_t address = only_provider(name, NULL);

    return address && address == in_global_scope(name);
}

void *library_routes_look_up(void *handle, const char *name)
{
    void *found = real_dlsym(handle, name);
    int saved = errno;
    uintptr_t stand_in = stand_in_at(name, (uintptr_t)found);

    errno = saved;
    return stand_in ? (void *)stand_in : found;
}

static void bind_early_import(const struct import *import, void *unused)
{
    uintptr_t stand_in = library_routes_for_import(import);

    (void)unused;
    if (stand_in)
        imports_rebind(import, stand_in);
}

static int match_library(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return is_nvidias(module) || mpi_library_is(module);
}

bool library_routes_are_open(void)
{
    return is_wanted;
}

/* Most processes have none of these libraries, and are spared the reading of their imports. */
void library_routes_prepare(void)
{
    struct dl_phdr_info module;

    is_wanted = process.settings.level >= 2;
    if (!is_wanted || !modules_search(match_library, NULL))
        return;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (modules_find_holder((uintptr_t)map->l_ld, &module))
            imports_visit(&module, bind_early_import, NULL);
}
