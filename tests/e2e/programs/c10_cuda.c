/* Stands in for PyTorch's allocator and its backward thread. Python loads it privately. */
#include "tests/e2e/programs/c10.h"
#include "tests/e2e/programs/support.h"

void tensor(uintptr_t address, int64_t bytes, int8_t type);
void fail(int64_t bytes);
void run_backward(void);

static size_t allocated;

void tensor(uintptr_t address, int64_t bytes, int8_t type)
{
    c10_usage((void *)address, bytes, allocated += (size_t)bytes, 64 * MIB,
              (struct c10_device){type, 0});
    fflush(stdout);
}

void fail(int64_t bytes)
{
    c10_shortage(bytes, allocated, 64 * MIB, (struct c10_device){1, 0});
    fflush(stdout);
}

static void *gradient(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    tensor(9 * MIB, 4 * MIB, 1);
    support_kernels(bump, 3);
    return unused;
}

void run_backward(void)
{
    support_in_threads(gradient, 1, MIB);
}
