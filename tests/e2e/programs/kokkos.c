/* Stands in for Kokkos, which loads a tool and tells it of kernels and Views. With TOOL, a tool. */
#include "tests/e2e/programs/support.h"

#include <dlfcn.h>

struct space {
    char name[64];
};

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id);
void kokkosp_end_parallel_for(uint64_t id);
void kokkosp_allocate_data(struct space space, const char *label, const void *address,
                           uint64_t bytes);
void kokkosp_request_tool_settings(uint32_t count, bool *needs_fences);

#ifdef TOOL
void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id)
{
    printf("begin %s %u\n", label, device);
    *id = 7;
}

void kokkosp_end_parallel_for(uint64_t id)
{
    printf("end %d\n", (int)id);
}

void kokkosp_allocate_data(struct space space, const char *label, const void *address,
                           uint64_t bytes)
{
    printf("allocate %s %s %d %d\n", space.name, label, address != NULL, (int)bytes);
}
#else
#define CALL(name, ...)                                                                            \
    do {                                                                                           \
        __typeof__(name) *function;                                                                \
        *(void **)&function = tool ? dlsym(tool, #name) : NULL;                                    \
        if (function)                                                                              \
            function(__VA_ARGS__);                                                                 \
    } while (0)

static void *load_tool(void)
{
    const char *path = getenv("KOKKOS_TOOLS_LIBS");

    return path ? dlopen(path, RTLD_NOW | RTLD_GLOBAL) : NULL;
}

SCENARIO(kokkos)
{
    void *tool = load_tool();
    bool needs_fences = true, hears_kernels = tool && dlsym(tool, "kokkosp_begin_parallel_for");
    CUdeviceptr view;
    uint64_t id = 0;

    CALL(kokkosp_request_tool_settings, 1, &needs_fences);
    printf("fences %d\n", hears_kernels && needs_fences);
    MUST(cuMemAlloc(&view, MIB));
    CALL(kokkosp_allocate_data, (struct space){"Cuda"}, "positions", (void *)view, MIB);
    CALL(kokkosp_begin_parallel_for, "Force::compute", 3, &id);
    support_kernels(bump, 2);
    CALL(kokkosp_end_parallel_for, id);
    support_kernels(inspect, 1);
    MUST(cuMemFree(view));
}

/* One line launches one kernel, often enough to be a repeat. Only the label changes. */
SCENARIO(changing_labels)
{
    static const char *const labels[] = {"pack", "unpack", "pack", "", "unpack", "pack"};
    void *tool = load_tool();
    uint64_t id = 0;

    for (size_t i = 0; i < 6000; i++) {
        CALL(kokkosp_begin_parallel_for, labels[i % 6], 0, &id);
        support_launch(inspect, 0, 0, 0, NULL);
        CALL(kokkosp_end_parallel_for, id);
        if (i % 1000 == 500) {
            MUST(cuCtxSynchronize());
            support_sleep(30);
        }
    }
    MUST(cuCtxSynchronize());
}
#endif
