/*
 * Stands in for a Kokkos that keeps its callbacks in a table, and for a tool that the program
 * registers there. As in Kokkos, loading a tool's library overwrites every entry.
 */
#include "tests/e2e/programs/support.h"

#include <dlfcn.h>

static struct {
    void (*start)(int order, uint64_t version, uint32_t count, void *devices);
    void (*finish)(void);
    void (*begin)(const char *label, uint32_t device, uint64_t *id);
    void (*end)(uint64_t id);
    void (*push)(const char *name);
    void (*settings)(uint32_t count, bool *needs_fences);
} table;

static bool needs_fences;

#define LOOK_UP(entry, name) (*(void **)&table.entry = dlsym(tool, "kokkosp_" name))
#define CALL(entry, may_fence, ...)                                                                \
    do {                                                                                           \
        if (table.entry && (may_fence) && needs_fences)                                            \
            puts("fence");                                                                         \
        if (table.entry)                                                                           \
            table.entry(__VA_ARGS__);                                                              \
    } while (0)

static void initialize(void)
{
    const char *path = getenv("KOKKOS_TOOLS_LIBS");
    void *tool = path ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL;

    if (tool) {
        LOOK_UP(begin, "begin_parallel_for");
        LOOK_UP(end, "end_parallel_for");
        LOOK_UP(start, "init_library");
        LOOK_UP(finish, "finalize_library");
        LOOK_UP(push, "push_profile_region");
        LOOK_UP(settings, "request_tool_settings");
    }
    CALL(start, false, 0, 20211015, 0, NULL);
    needs_fences = true;
    CALL(settings, false, 1, &needs_fences);
}

static void parallel_for(const char *label)
{
    uint64_t id = 0;

    CALL(begin, true, label, 0, &id);
    support_kernels(bump, 1);
    CALL(end, true, id);
}

static void on_start(int order, uint64_t version, uint32_t count, void *devices)
{
    printf("start %d %d %u %d\n", order, (int)version, count, devices != NULL);
}

static void on_finish(void)
{
    puts("finish");
}

static void on_begin(const char *label, uint32_t device, uint64_t *id)
{
    printf("begin %s %u\n", label, device);
    *id = 7;
}

static void on_end(uint64_t id)
{
    printf("end %d\n", (int)id);
}

static void on_push(const char *name)
{
    printf("push %s\n", name);
}

static void decline_fences(uint32_t count, bool *answer)
{
    (void)count;
    *answer = false;
}

static void register_tool(void)
{
    table.start = on_start;
    table.finish = on_finish;
    table.push = on_push;
    if (strstr(argument, "kernels")) {
        table.begin = on_begin;
        table.end = on_end;
    }
    if (strstr(argument, "unfenced"))
        table.settings = decline_fences;
}

SCENARIO(linked_tool)
{
    if (strstr(argument, "before"))
        register_tool();
    initialize();
    if (strstr(argument, "late"))
        support_kernels(inspect, 1);
    if (strstr(argument, "after"))
        register_tool();
    if (!strstr(argument, "at once"))
        support_kernels(inspect, 1);
    CALL(push, true, "step");
    parallel_for("Force::compute");
    parallel_for("Force::compute");
    if (table.finish)
        table.finish();
}
