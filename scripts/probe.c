/* The tiny CUDA program that `cuprof doctor` profiles. It needs no CUDA headers or libraries to
 * build. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* bump(data, bytes, ns): adds one to the first word, then spins for that long. */
static const char code[] =
    ".version 7.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry bump(.param .u64 data, .param .u64 bytes, .param .u64 ns) {\n"
    "  .reg .u64 %a, %t, %end; .reg .u32 %v; .reg .pred %p;\n"
    "  ld.param.u64 %a, [data]; ld.u32 %v, [%a]; add.u32 %v, %v, 1; st.u32 [%a], %v;\n"
    "  ld.param.u64 %end, [ns]; mov.u64 %t, %globaltimer; add.u64 %end, %end, %t;\n"
    "SPIN: mov.u64 %t, %globaltimer; setp.lt.u64 %p, %t, %end; @%p bra SPIN;\n"
    "  ret;\n}\n";

static void *driver;

static void (*find(const char *name))(void)
{
    void *symbol = dlsym(driver, name);
    void (*function)(void);

    if (!symbol) {
        fprintf(stderr, "the driver lacks %s\n", name);
        exit(1);
    }
    memcpy(&function, &symbol, sizeof function);
    return function;
}

static void check(const char *name, int error)
{
    const char *text = NULL;

    if (!error)
        return;
    ((int (*)(int, const char **))find("cuGetErrorName"))(error, &text);
    fprintf(stderr, "%s failed with %s\n", name, text ? text : "an unknown error");
    exit(1);
}

#define CALL(name, parameters, ...) check(#name, ((int(*) parameters)find(#name))(__VA_ARGS__))

int main(void)
{
    enum { ATTACH_GLOBAL = 1 };
    void *context, *module, *kernel;
    uint32_t *data;
    /* Long enough for cuprof to open NVML, which it spares short programs. */
    uint64_t bytes = sizeof *data, ns = 400000000;

    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    CALL(cuInit, (unsigned), 0);
    CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
    CALL(cuCtxSetCurrent, (void *), context);
    CALL(cuModuleLoadData, (void **, const void *), &module, code);
    CALL(cuModuleGetFunction, (void **, void *, const char *), &kernel, module, "bump");
    CALL(cuMemAllocManaged, (uint32_t **, size_t, unsigned), &data, 4096, ATTACH_GLOBAL);
    *data = 1;
    CALL(cuLaunchKernel,
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
          void **, void **),
         kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&data, &bytes, &ns}, NULL);
    CALL(cuStreamSynchronize, (void *), NULL);
    if (*data != 2) {
        fputs("a kernel ran, but gave a wrong result\n", stderr);
        return 1;
    }
    CALL(cuMemFree_v2, (void *), data);
    return 0;
}
