/*
 * Kokkos gives the labels of its kernels and Views to a tool, whose functions it finds with dlsym.
 * cuprof answers those lookups, and passes each call on to the user's own tool if there is one.
 */
#include "preload/frameworks/kokkos.h"

#include "collector/recording/bounded.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/imports.h"
#include "collector/stacks/sections.h"
#include "common/util/heat.h"
#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/framework.h"
#include "preload/frameworks/kokkos_table.h"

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
    void (*start)(int order, uint64_t version, uint32_t count, void *devices);
    void (*ignore)(void);
};

enum {
    BEGIN_FOR,
    BEGIN_REDUCE,
    BEGIN_SCAN,
    END_FOR,
    END_REDUCE,
    END_SCAN,
    ALLOCATE, /* Kokkos would fence around those before this one */
    SETTINGS,
    START,
    CALLBACKS
};

/* Kokkos looks them up before it starts any work. */
static union kokkos_function theirs[CALLBACKS];

/* Whether a tool of the user's has a callback around which Kokkos may fence. */
static bool tool_may_need_fences;
static bool *fences;

/* Where those of cuprof's callbacks belong that have been put off. */
static void **_Atomic put_off[ALLOCATE];

HOT_DATA atomic_bool kokkos_is_watched;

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
        if (!tool_may_need_fences || theirs[END].address)                                          \
            this_thread.label = intern_label(label);                                               \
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
    bool is_cuda = strncmp(space.name, "Cuda", strlen("Cuda")) == 0;
    uint32_t name = is_cuda ? intern_label(label) : 0;

    if (name)
        recorder_write(&(struct record){
            RECORD_NAME,
            .name = {.time = recorder_now(), .address = (uintptr_t)address, .name = name}});
    if (is_cuda && kokkos_is_watched)
        kokkos_look_for_tool();
    if (theirs[ALLOCATE].address)
        theirs[ALLOCATE].allocate(space, label, address, bytes);
}

static void settings(uint32_t count, bool *needs_fences);
static void start(int order, uint64_t version, uint32_t count, void *devices);

/* It marks the place of a callback that cuprof has no use for. */
static void ignore(void)
{
}

static const union kokkos_function marker = {.ignore = ignore};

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
    [START] = {"kokkosp_init_library", {.start = start}},
};

static size_t index_of(const void *callback)
{
    size_t i = 0;

    while (i < CALLBACKS && callbacks[i].ours.address != callback)
        i++;
    return i;
}

static bool is_ours(const void *callback)
{
    return callback == marker.address || index_of(callback) < CALLBACKS;
}

/* Beside a tool that wants fences, a callback of cuprof's alone would add some. */
static bool would_add_fences(size_t index)
{
    return index < ALLOCATE && tool_may_need_fences && !theirs[index].address;
}

static void withdraw_spare_callbacks(struct kokkos_table *table)
{
    for (struct kokkos_slot *slot = table->slots; slot < table->slots + table->count; slot++)
        if (would_add_fences(index_of(*slot->place)))
            *slot->place = NULL;
}

/* After the lookups: gives a tool that was linked into the program its callbacks back. */
static void restore_linked_tool(void)
{
    struct kokkos_table *table = kokkos_table_find(is_ours);

    if (!table)
        return;
    for (struct kokkos_slot *slot = table->slots; slot < table->slots + table->count; slot++) {
        size_t index = index_of(*slot->place);

        tool_may_need_fences |= slot->former != NULL;
        if (index < CALLBACKS)
            theirs[index].address = slot->former;
        else
            *slot->place = slot->former;
    }
    withdraw_spare_callbacks(table);
}

static void start(int order, uint64_t version, uint32_t count, void *devices)
{
    restore_linked_tool();
    if (theirs[START].address)
        theirs[START].start(order, version, count, devices);
}

/* A program most often registers its tool right after Kokkos has started, before any GPU work. */
static void put_off_fenced_callbacks(void)
{
    struct kokkos_table *table = kokkos_table_found();

    for (struct kokkos_slot *slot = table->slots; slot < table->slots + table->count; slot++) {
        size_t index = index_of(*slot->place);

        if (index < ALLOCATE) {
            put_off[index] = slot->place;
            *slot->place = NULL;
        }
    }
}

static void install_fenced_callbacks(void)
{
    for (size_t i = 0; i < ALLOCATE; i++) {
        void **place = put_off[i] ? atomic_exchange(&put_off[i], NULL) : NULL;

        if (place) {
            *fences = false;
            *place = callbacks[i].ours.address;
        }
    }
}

/* Kokkos waits for the GPU around each kernel that a tool hears of, unless the tool declines. */
static void settings(uint32_t count, bool *needs_fences)
{
    restore_linked_tool();
    if (theirs[SETTINGS].address)
        theirs[SETTINGS].settings(count, needs_fences);
    if (tool_may_need_fences || !*needs_fences)
        return;
    if (!kokkos_table_is_beside(needs_fences)) {
        *needs_fences = false;
        return;
    }
    fences = needs_fences;
    put_off_fenced_callbacks();
    kokkos_is_watched = true;
}

void kokkos_look_for_tool(void)
{
    struct kokkos_table *table = kokkos_table_found();
    bool has_tool = false;

    for (const struct kokkos_slot *slot = table->slots; slot < table->slots + table->count; slot++)
        has_tool |= *slot->place && !is_ours(*slot->place);
    if (!has_tool)
        install_fenced_callbacks();
    if (!has_tool || !atomic_exchange(&kokkos_is_watched, false))
        return;
    tool_may_need_fences = true;
    withdraw_spare_callbacks(table);
    this_thread.label = 0;
    *fences = true;
}

static void read_tool(void *tool)
{
    tool_may_need_fences = real_dlsym(tool, "kokkosp_push_profile_region") ||
                           real_dlsym(tool, "kokkosp_pop_profile_region");
    for (size_t i = 0; i < CALLBACKS; i++) {
        theirs[i].address = real_dlsym(tool, callbacks[i].name);
        tool_may_need_fences |= i < ALLOCATE && theirs[i].address;
    }
}

static bool is_this_library(void *handle)
{
    struct link_map *map;

    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 && map->l_ld == _DYNAMIC;
}

static void *look_up(void *handle, const char *name)
{
    static void *first_tool;
    static bool is_only_tool;

    if (!first_tool && process.settings.level) {
        first_tool = handle;
        is_only_tool = is_this_library(handle);
        read_tool(handle);
        if (is_only_tool)
            kokkos_table_save();
    }

    void *found = real_dlsym(handle, name), *answer = is_only_tool ? marker.address : found;

    /* A tool may load further tools itself, and those lookups are its own. */
    if (handle != first_tool)
        return found;
    for (size_t i = 0; i < CALLBACKS; i++)
        if (strcmp(callbacks[i].name, name) == 0)
            answer = would_add_fences(i) ? NULL : callbacks[i].ours.address;
    if (answer)
        dlerror();
    return answer;
}

/* A Kokkos that is too old to decline fences, or cannot load tools, would change the run. */
static int can_load_tools(struct dl_phdr_info *module, size_t size, void *found)
{
    (void)size;
    *(struct dl_phdr_info *)found = *module;
    if (*module->dlpi_name && !strstr(module->dlpi_name, "kokkos") &&
        !strstr(module->dlpi_name, "lammps"))
        return 0;

    struct loaded_section text = sections_find(module, ".rodata");

    return sections_hold(text, "kokkosp_request_tool_settings") &&
           sections_hold(text, TOOL_VARIABLE);
}

/* Such as Kokkos::Tools::Experimental::set_init_callback, in a shared Kokkos. */
static void note_setter(const struct import *import, void *has_setter)
{
    static const char space[] = "_ZN6Kokkos5Tools12Experimental";

    if (strncmp(import->name, space, strlen(space)) == 0 && strstr(import->name, "set_") &&
        strstr(import->name, "_callback"))
        *(bool *)has_setter = true;
}

static int registers_callbacks(struct dl_phdr_info *module, size_t size, void *unused)
{
    bool has_setter = false;

    (void)size;
    (void)unused;
    imports_visit(module, note_setter, &has_setter);
    return has_setter;
}

static void prepare(void)
{
    struct dl_phdr_info core;

    if (!process.settings.level || getenv(TOOL_VARIABLE) || getenv("KOKKOS_PROFILE_LIBRARY") ||
        !dl_iterate_phdr(can_load_tools, &core) || dl_iterate_phdr(registers_callbacks, NULL))
        return;
    kokkos_table_expect_in(&core);

    char *path = recorder_installed_path("libcuprof.so");

    if (path)
        setenv(TOOL_VARIABLE, path, 1);
    free(path);
}

const struct framework kokkos_framework = {prepare, "kokkosp_", look_up};
