#include "tests/sim/libraries/libraries.h"

#include <cuda.h>

int library_launch(const char *kernel, void *stream)
{
    static CUmodule module;
    uint64_t none = 0, ns = 100000;
    CUfunction function;

    return (!module && cuModuleLoadData(&module, "// A library")) ||
           cuModuleGetFunction(&function, module, kernel) ||
           cuLaunchKernel(function, 132, 1, 1, 128, 1, 1, 0, stream, (void *[]){&none, &none, &ns},
                          NULL);
}
