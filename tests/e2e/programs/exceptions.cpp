// C++ that throws across allocations, frees in a static destructor and includes cuprof.h.
#include "preload/include/cuprof.h"

#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <stdexcept>

namespace solver
{
class Field
{
  public:
    Field(std::size_t bytes, const char *name)
    {
        if (cuMemAlloc(&data, bytes) != CUDA_SUCCESS)
            std::abort();
        cuprof_name(reinterpret_cast<void *>(data), name);
    }
    Field(const Field &) = delete;
    Field &operator=(const Field &) = delete;
    ~Field()
    {
        cuMemFree(data);
    }

  private:
    CUdeviceptr data = 0;
};

static void step()
{
    Field scratch(1000, "scratch");
    throw std::runtime_error("diverged");
}
} // namespace solver

int main()
{
    CUcontext context;
    Dl_info unwinder{};

    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 1;

    static solver::Field lasting(2000, "lasting");

    for (int round = 0; round < 3; round++) {
        try {
            solver::step();
        } catch (const std::runtime_error &error) {
            std::printf("caught %s\n", error.what());
        }
    }
    dladdr(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"), &unwinder);
    std::printf("thrown by %s\n", unwinder.dli_fname);
    return 0;
}
