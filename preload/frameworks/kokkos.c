/*
 * Kokkos gives the labels of its kernels and Views to a tool, whose functions it finds with dlsym.
 * cuprof answers those lookups, and passes each call on to the user's own tool if there is one.
 */
#include "collector/recording/bounded.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/sections.h"
#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/framework.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define TOOL_VARIABLE "KOKKOS_TOOLS_LIBS"

struct kokkos_space {
    char name[64];
};

union kokkos_function {
    void *address;
    void (*begin)(const char *label, uint32_t device, uint64_t *id);
    void (*end)(uint64_t id);
    void (*allocate)(struct kokkos_space space, const char *label, const void *address,
                     uint64_t bytes);
    void (*settings)(uint32_t count, bool *needs_fences);
};

enum {
    BEGIN_FOR,
    BEGIN_REDUCE,
    BEGIN_SCAN,
    END_FOR,
    END_REDUCE,
    END_SCAN,
    ALLOCATE,
    SETTINGS,
    CALLBACKS
};

/* Kokkos looks them up before it starts any work. */
static union kokkos_function theirs[CALLBACKS];

static uint32_t intern_label(const char *label)
{
    int saved = errno;
    uint32_t id = recorder_is_open() && label && *label ? bounded_name(label) : 0;

    errno = saved;
    return id;
}

#define PATTERN(name, BEGIN, END)                                                                  \
    static void begin_##name(const char *label, uint32_t device, uint64_t *id)                     \
    {                                                                                              \
        if (theirs[BEGIN].address)                                                                 \
            theirs[BEGIN].begin(label, device, id);                                                \
        this_thread.label = intern_label(label);                                                   \
    }                                                                                              \
    static void end_##name(uint64_t id)                                                            \
    {                                                                                              \
        this_thread.label = 0;                                                                     \
        if (theirs[END].address)                                                                   \
            theirs[END].end(id);                                                                   \
    }

PATTERN(for, BEGIN_FOR, END_FOR)
PATTERN(reduce, BEGIN_REDUCE, END_REDUCE)
PATTERN(scan, BEGIN_SCAN, END_SCAN)

static void allocate(struct kokkos_space space, const char *label, const void *address,
                     uint64_t bytes)
{
    uint32_t name = strncmp(space.name, "Cuda", strlen("Cuda")) == 0 ? intern_label(label) : 0;

    if (name)
        recorder_write(&(struct record){
            RECORD_NAME,
            .name = {.time = recorder_now(), .address = (uintptr_t)address, .name = name}});
    if (theirs[ALLOCATE].address)
        theirs[ALLOCATE].allocate(space, label, address, bytes);
}

/* Kokkos waits for the GPU around each kernel that a tool hears of, unless the tool declines. */
static void settings(uint32_t count, bool *needs_fences)
{
    if (theirs[SETTINGS].address)
        theirs[SETTINGS].settings(count, needs_fences);
    if (!theirs[BEGIN_FOR].address && !theirs[BEGIN_REDUCE].address &&
        !theirs[BEGIN_SCAN].address && !theirs[END_FOR].address && !theirs[END_REDUCE].address &&
        !theirs[END_SCAN].address)
        *needs_fences = false;
}

static void *look_up(void *handle, const char *name)
{
    static const struct {
        const char *name;
        union kokkos_function ours;
    } callbacks[CALLBACKS] = {
        [BEGIN_FOR] = {"kokkosp_begin_parallel_for", {.begin = begin_for}},
        [BEGIN_REDUCE] = {"kokkosp_begin_parallel_reduce", {.begin = begin_reduce}},
        [BEGIN_SCAN] = {"kokkosp_begin_parallel_scan", {.begin = begin_scan}},
        [END_FOR] = {"kokkosp_end_parallel_for", {.end = end_for}},
        [END_REDUCE] = {"kokkosp_end_parallel_reduce", {.end = end_reduce}},
        [END_SCAN] = {"kokkosp_end_parallel_scan", {.end = end_scan}},
        [ALLOCATE] = {"kokkosp_allocate_data", {.allocate = allocate}},
        [SETTINGS] = {"kokkosp_request_tool_settings", {.settings = settings}},
    };
    static void *first_tool;
    void *found = real_dlsym(handle, name);

    /* A tool may load further tools itself, and those lookups are its own. */
    if (!first_tool)
        first_tool = handle;
    for (size_t i = 0; handle == first_tool && process.settings.level && i < CALLBACKS; i++) {
        if (strcmp(callbacks[i].name, name) == 0) {
            theirs[i].address = found;
            dlerror();
            return callbacks[i].ours.address;
        }
    }
    return found;
}

/* A Kokkos that is too old to decline fences, or cannot load tools, would change the run. */
static int can_load_tools(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (*module->dlpi_name && !strstr(module->dlpi_name, "kokkos") &&
        !strstr(module->dlpi_name, "lammps"))
        return 0;

    struct loaded_section text = sections_find(module, ".rodata");

    return sections_hold(text, "kokkosp_request_tool_settings") &&
           sections_hold(text, TOOL_VARIABLE);
}

static void prepare(void)
{
    if (!process.settings.level || getenv(TOOL_VARIABLE) || getenv("KOKKOS_PROFILE_LIBRARY") ||
        !dl_iterate_phdr(can_load_tools, NULL))
        return;

    char *path = recorder_installed_path("libcuprof.so");

    if (path)
        setenv(TOOL_VARIABLE, path, 1);
    free(path);
}

const struct framework kokkos_framework = {prepare, "kokkosp_", look_up};
