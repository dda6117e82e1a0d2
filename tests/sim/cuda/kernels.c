/* Modules and launches. No code is loaded: every kernel does what README.md describes. */
#include "tests/sim/cuda/driver.h"

#include <utlist.h>

enum { PARAMETERS = 3, REGISTERS = 16, MAX_THREADS = 1024, LOADING_NS = 2000000 };

struct CUfunc_st {
    CUfunction next;
    _Atomic bool is_loaded;
    char name[];
};

/* All modules are alike, and their functions last, since CUPTI's records point at the names. */
static struct CUmod_st {
    CUfunction functions;
} only_module;

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    const struct observer *observer = simulated_driver.observer;
    CUcontext context;
    CUresult result = driver_leave(driver_enter_context(&context));

    if (result || !image)
        return result ? result : CUDA_ERROR_INVALID_VALUE;
    *module = &only_module;
    if (observer)
        observer->module_loaded(context);
    return result;
}

CUresult cuModuleUnload(CUmodule module)
{
    CUresult result = driver_enter();

    if (result || module != &only_module)
        return driver_leave(result ? result : CUDA_ERROR_INVALID_HANDLE);
    for (CUfunction function = module->functions; function; function = function->next)
        function->is_loaded = false;
    return driver_leave(result);
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    *mode = CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    CUresult result = driver_enter();
    size_t size = strlen(name) + 1;

    if (result || module != &only_module)
        return driver_leave(result ? result : CUDA_ERROR_INVALID_HANDLE);
    for (*function = module->functions; *function; *function = (*function)->next)
        if (strcmp((*function)->name, name) == 0)
            return driver_leave(result);
    *function = driver_new(sizeof **function + size);
    memcpy((*function)->name, name, size);
    LL_PREPEND(module->functions, *function);
    return driver_leave(result);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    if (!function || index >= PARAMETERS)
        return function ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    *size = sizeof(uint64_t);
    *offset = index * *size;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    if (function && !function->is_loaded) {
        driver_spend(LOADING_NS);
        function->is_loaded = true;
    }
    *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS
                 ? (int)switch_number("SIM_REGISTERS", REGISTERS)
                 : 0;
    return function ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* Older headers lack it. */
CUresult cuFuncGetName(const char **name, CUfunction function);

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    if (!name || !function)
        return CUDA_ERROR_INVALID_VALUE;
    *name = function->name;
    return CUDA_SUCCESS;
}

/* No context-free kernel can be made here, and the driver refuses a function in its place. */
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    (void)kernel;
    (void)index;
    *offset = *size = 0;
    return CUDA_ERROR_INVALID_HANDLE;
}

static CUresult launch(const char *api, const CUlaunchConfig *config, CUfunction function,
                       void **parameters)
{
    struct work work = {.kind = WORK_KERNEL,
                        .correlation = driver_announce(api, function ? function->name : NULL),
                        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                        .shared = config->sharedMemBytes};
    uint64_t threads = (uint64_t)work.block[0] * work.block[1] * work.block[2];

    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!parameters || !threads || threads > MAX_THREADS || !work.grid[0] || !work.grid[1] ||
        !work.grid[2])
        return CUDA_ERROR_INVALID_VALUE;
    if (!function->is_loaded)
        function->is_loaded = true;
    work.name = function->name;
    memcpy(&work.target.address, parameters[0], sizeof(uint64_t));
    memcpy(&work.bytes, parameters[1], sizeof(uint64_t));
    memcpy(&work.ns, parameters[2], sizeof(uint64_t));
    return streams_submit(config->hStream, &work, NULL, false);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra)
{
    CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream};

    return launch("cuLaunchKernel", &config, function, extra ? NULL : parameters);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra)
{
    if (!config)
        return CUDA_ERROR_INVALID_VALUE;
    return launch("cuLaunchKernelEx", config, function, extra ? NULL : parameters);
}

CUresult kernels_run(const struct work *work)
{
    static uint64_t count, faulting;
    uint32_t *words = (uint32_t *)work->target.address;
    size_t length = strstr(work->name, "bump") ? work->bytes / sizeof *words : 0;

    if (!count++)
        faulting = switch_number("SIM_FAULT_AT", 0);
    if (count == faulting || (work->bytes && !memory_holds(memory_find(work->target.address),
                                                           work->target.address, work->bytes)))
        return (CUresult)switch_number("SIM_FAULT_WITH", CUDA_ERROR_ILLEGAL_ADDRESS);
    paging_begin(work->target.address, work->bytes, (int)work->device, false);
    for (size_t i = 0; i < length; i++)
        words[i]++;
    paging_end(work->target.address, work->bytes);
    return CUDA_SUCCESS;
}
