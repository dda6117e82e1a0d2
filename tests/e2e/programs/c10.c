/* Stands in for PyTorch's libc10: the two functions that its allocator reports to. */
#include "tests/e2e/programs/c10.h"

#include <stdio.h>

void c10_usage(void *address, int64_t bytes, size_t allocated, size_t reserved,
               struct c10_device device)
{
    printf("usage %p %lld %zu %zu %d:%d\n", address, (long long)bytes, allocated, reserved,
           device.type, device.index);
}

void c10_shortage(int64_t bytes, size_t allocated, size_t reserved, struct c10_device device)
{
    printf("shortage %lld %zu %zu %d:%d\n", (long long)bytes, allocated, reserved, device.type,
           device.index);
}
