#include "tests/e2e/programs/support.h"

#include "examples/kernels.h"

#include <pthread.h>
#include <time.h>

enum { MAX_SCENARIOS = 256, MAX_THREADS = 8 };

const char *argument = "";
CUcontext context;
CUfunction bump, inspect;

static struct scenario {
    const char *name;
    void (*run)(void);
    bool starts_cuda;
} scenarios[MAX_SCENARIOS];

void support_add(const char *name, void (*run)(void), bool starts_cuda)
{
    static size_t count;

    if (count == MAX_SCENARIOS - 1)
        abort();
    for (size_t i = 0; i < count; i++)
        if (strcmp(scenarios[i].name, name) == 0)
            abort();
    scenarios[count++] = (struct scenario){name, run, starts_cuda};
}

void support_show(CUresult result, const char *call)
{
    const char *name = NULL;

    cuGetErrorName(result, &name);
    printf("%s: %s\n", call, name ? name : "an unknown error");
}

void support_must(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "FAILED with %d: %s\n", (int)result, call);
    _exit(99);
}

void support_start(void)
{
    CUmodule module;

    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    MUST(cuModuleLoadData(&module, KERNELS_PTX));
    MUST(cuModuleGetFunction(&bump, module, "bump"));
    MUST(cuModuleGetFunction(&inspect, module, "inspect"));
}

CUstream support_stream(void)
{
    CUstream stream;

    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

void support_launch(CUfunction kernel, CUdeviceptr data, uint64_t bytes, uint64_t ns,
                    CUstream stream)
{
    void *arguments[] = {&data, &bytes, &ns};

    MUST(cuLaunchKernel(kernel, 4, 1, 1, 128, 1, 1, 0, stream, arguments, NULL));
}

void support_kernels(CUfunction kernel, int count)
{
    for (int i = 0; i < count; i++)
        support_launch(kernel, 0, 0, 0, NULL);
    MUST(cuCtxSynchronize());
}

uint32_t support_read(CUdeviceptr address)
{
    uint32_t word;

    MUST(cuMemcpyDtoH(&word, address, sizeof word));
    return word;
}

void support_prime(size_t bytes)
{
    CUdeviceptr block;

    MUST(cuMemAlloc(&block, bytes));
    MUST(cuMemFree(block));
}

void support_sleep(unsigned ms)
{
    struct timespec left = {ms / 1000, (long)(ms % 1000 * MS)};

    while (nanosleep(&left, &left) != 0)
        continue;
}

void support_in_threads(void *(*run)(void *), size_t count, size_t stack_size)
{
    pthread_t threads[MAX_THREADS];
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    if (stack_size)
        MUST(pthread_attr_setstacksize(&attributes, stack_size));
    for (uintptr_t i = 0; i < count; i++)
        MUST(pthread_create(&threads[i], &attributes, run, (void *)i));
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
}

void support_pause(void)
{
    puts("ready");
    getchar();
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 2)
        argument = argv[2];
    for (const struct scenario *each = scenarios; argc > 1 && each->name; each++) {
        if (strcmp(each->name, argv[1]) == 0) {
            if (each->starts_cuda)
                support_start();
            each->run();
            return 0;
        }
    }
    fputs("no such scenario\n", stderr);
    return 98;
}
