// launches CASE: launches whose lines, times and local memory are known.
#include <cstdio>
#include <cstring>
#include <dlfcn.h>

__device__ unsigned long long now()
{
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__device__ void spend(long cycles)
{
    for (long start = clock64(); clock64() - start < cycles;)
        continue;
}

__global__ void work(long cycles)
{
    spend(cycles);
}

__global__ void primary()
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    spend(1000000);
}

__global__ void dependent()
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    spend(10000);
}

__global__ void with_array(int *data)
{
    volatile int array[100];
    for (int i = 0; i < 100; i++)
        array[i * data[1] % 100] = i;
    data[0] = array[data[2]];
}

// It gives up after half a second, so that a hang shows as a count.
__global__ void await(volatile int *flags)
{
    for (auto start = now(); !flags[0];) {
        if (now() - start > 500000000) {
            flags[1] = flags[1] + 1;
            return;
        }
    }
}

__global__ void release(volatile int *flag)
{
    *flag = 1;
}

static void lines()
{
    for (int i = 0; i < 1000; i++) {
        work<<<1, 1>>>(2000);
        work<<<1, 1>>>(20000);
        work<<<1, 1>>>(60000);
    }
}

static void dependents()
{
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t shape = {1, 32, 0, nullptr, &early, 1};
    cudaStreamCreate(&shape.stream);
    for (int i = 0; i < 100; i++) {
        primary<<<1, 32, 0, shape.stream>>>();
        cudaLaunchKernelEx(&shape, dependent);
    }
}

static void locals()
{
    int *data;
    cudaFuncAttributes attributes;
    cudaMalloc(&data, 16);
    cudaMemset(data, 0, 16);
    with_array<<<1, 1>>>(data);
    work<<<1, 1>>>(0);
    cudaFuncGetAttributes(&attributes, with_array);
    printf("%zu\n", attributes.localSizeBytes);
}

// The kernel's first launches end by themselves, and the other streams are made while it runs.
static void waits()
{
    int *flags;
    cudaStream_t own, other;
    cudaMallocHost(&flags, 3 * sizeof *flags);
    cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    flags[1] = 0;
    release<<<1, 1, 0, own>>>(flags);
    for (int round = 0; round < 4; round++) {
        cudaDeviceSynchronize();
        flags[0] = round < 2;
        await<<<1, 1, 0, own>>>(flags);
        for (int i = 1; round >= 2 && i <= 8; i++) {
            cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
            release<<<1, 1, 0, other>>>(i < 8 ? flags + 2 : flags);
        }
    }
    cudaDeviceSynchronize();
    printf("%d\n", flags[1]);
}

static int plugin(const char *path)
{
    auto replace = (int (*)(int **))dlsym(dlopen(path, RTLD_NOW | RTLD_DEEPBIND), "replace");
    int *block, errors = 0;
    for (int i = 0; i < 10; i++)
        errors += cudaMalloc(&block, 1 << 20) || replace(&block) || cudaFree(block);
    return errors;
}

int main(int, char **argv)
{
    if (!strcmp(argv[1], "lines"))
        lines();
    else if (!strcmp(argv[1], "dependents"))
        dependents();
    else if (!strcmp(argv[1], "locals"))
        locals();
    else if (!strcmp(argv[1], "waits"))
        waits();
    else
        return plugin(argv[1]);
    return cudaDeviceSynchronize();
}
