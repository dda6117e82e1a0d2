/*
 * JAX's arrays and scratch space come from tsl::BFCAllocator, inside XLA's plugin. The plugin
 * exports nothing of that, but its file names the class's table of virtual functions, and two of
 * them are replaced there before the first call. Their mangled names fix their parameters, so a
 * version that changes them, or a stripped plugin, passes cuprof by.
 */
#include "collector/recording/recorder.h"
#include "collector/stacks/file_symbols.h"
#include "collector/stacks/imports.h"
#include "collector/stacks/modules.h"
#include "preload/driver/real_dlsym.h"
#include "preload/frameworks/allocators.h"
#include "preload/frameworks/framework.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#define CLASS "3tsl12BFCAllocator"

enum { TABLE, ALLOCATE, DEALLOCATE, SIZE_OF, SYMBOLS };

static const char *const names[SYMBOLS] = {
    [TABLE] = "_ZTVN" CLASS "E",
    [ALLOCATE] = "_ZN" CLASS "11AllocateRawEmmRKNS_20AllocationAttributesE",
    [DEALLOCATE] = "_ZN" CLASS "13DeallocateRawEPv",
    [SIZE_OF] = "_ZNK" CLASS "13AllocatedSizeEPKv",
};

static union xla_function {
    uintptr_t address;
    void *(*allocate)(void *allocator, size_t alignment, size_t bytes, const void *attributes);
    void (*deallocate)(void *allocator, void *block);
    size_t (*size_of)(const void *allocator, const void *block);
} originals[SYMBOLS];

/*
 * Each GPU has its allocators, and so has pinned memory. A later one may take the address of one
 * that is gone, so the driver is asked again about a block beyond those that it has answered for.
 */
static struct known_allocator {
    void *_Atomic allocator;
    _Atomic uintptr_t lowest, highest;
    atomic_int device;
} known[4 * TRACE_MAX_DEVICES];

static struct known_allocator *know(void *allocator)
{
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        void *holder = known[i].allocator;

        if (holder == allocator ||
            (!holder && (atomic_compare_exchange_strong(&known[i].allocator, &holder, allocator) ||
                         holder == allocator)))
            return &known[i];
    }
    return NULL;
}

static int device_of(void *allocator, const void *block)
{
    struct known_allocator *entry = know(allocator);
    uintptr_t address = (uintptr_t)block;

    if (entry && address >= entry->lowest && address <= entry->highest)
        return entry->device;

    int device = allocators_device_of(block);

    if (!entry)
        return device;

    bool is_new = !entry->highest || entry->device != device;

    entry->device = device;
    if (is_new || address < entry->lowest)
        entry->lowest = address;
    if (is_new || address > entry->highest)
        entry->highest = address;
    return device;
}

static void record_failure(void *allocator, size_t bytes)
{
    const struct known_allocator *entry = know(allocator);

    allocators_record_failure(ALLOCATOR_JAX, bytes,
                              entry && entry->highest ? entry->device
                                                      : allocators_current_device());
}

static void *allocate(void *allocator, size_t alignment, size_t bytes, const void *attributes)
{
    void *block = originals[ALLOCATE].allocate(allocator, alignment, bytes, attributes);

    if (!bytes || !allocators_are_watched())
        return block;
    if (block)
        allocators_record(ALLOCATOR_JAX, (uintptr_t)block,
                          originals[SIZE_OF].size_of(allocator, block), device_of(allocator, block),
                          __builtin_frame_address(0));
    else
        record_failure(allocator, bytes);
    return block;
}

static void deallocate(void *allocator, void *block)
{
    if (block && allocators_are_watched() && device_of(allocator, block) != NO_DEVICE)
        allocators_record_free((uintptr_t)block);
    originals[DEALLOCATE].deallocate(allocator, block);
}

struct search {
    struct loaded_symbol found[SYMBOLS];
    bool has_other_free; /* blocks would seem to be kept for ever */
};

static void consider(const char *name, struct loaded_symbol symbol, void *argument)
{
    static const char any_free[] = "_ZN" CLASS "13DeallocateRawE";
    struct search *search = argument;

    for (size_t i = 0; i < SYMBOLS; i++)
        if (strcmp(name, names[i]) == 0)
            search->found[i] = symbol;

    /* A compiler names the parts of a function after it, with a dot. */
    if (strncmp(name, any_free, strlen(any_free)) == 0 && !strchr(name, '.') &&
        strcmp(name, names[DEALLOCATE]) != 0)
        search->has_other_free = true;
}

static uintptr_t *slot_of(struct loaded_symbol table, uintptr_t function)
{
    uintptr_t *slots = (uintptr_t *)table.address;

    for (size_t i = 0; function && i < table.size / sizeof *slots; i++)
        if (slots[i] == function)
            return &slots[i];
    return NULL;
}

/* That the table in memory holds what the file says also shows that the file is the loaded one. */
static void attach(const struct dl_phdr_info *plugin)
{
    struct search search = {0};
    uintptr_t *slots[SYMBOLS];

    file_symbols_visit(plugin, CLASS, consider, &search);
    for (size_t i = ALLOCATE; i < SYMBOLS; i++)
        if (!(slots[i] = slot_of(search.found[TABLE], search.found[i].address)))
            return;
    if (search.has_other_free)
        return;
    for (size_t i = 0; i < SYMBOLS; i++)
        originals[i].address = search.found[i].address;
    if (imports_rebind(&(struct import){plugin, .slot = slots[DEALLOCATE]}, (uintptr_t)deallocate))
        imports_rebind(&(struct import){plugin, .slot = slots[ALLOCATE]}, (uintptr_t)allocate);
}

/* JAX asks each plugin for its interface before it makes a client. */
static void *look_up(void *handle, const char *name)
{
    static atomic_bool has_tried;
    void *found = real_dlsym(handle, name);
    struct dl_phdr_info plugin;
    int saved = errno;

    if (found && process.settings.level && modules_find_holder((uintptr_t)found, &plugin) &&
        strstr(basename(plugin.dlpi_name), "cuda") && !atomic_exchange(&has_tried, true))
        attach(&plugin);
    errno = saved;
    return found;
}

const struct framework jax_framework = {.prefix = "GetPjrtApi", .look_up = look_up};
