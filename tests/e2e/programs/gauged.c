/* Programs that keep the GPU busy for long enough to have its activity read. */
#include "tests/e2e/programs/filter.h"
#include "tests/e2e/programs/support.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define NVML "libnvidia-ml.so.1"

static void keep_busy(CUfunction kernel, int ms)
{
    for (int i = 0; i < ms / 10; i++)
        support_launch(kernel, 0, 0, 10 * MS, NULL);
    MUST(cuCtxSynchronize());
}

static bool has_nvml(void)
{
    return dlopen(NVML, RTLD_LAZY | RTLD_NOLOAD);
}

static void await_nvml(void)
{
    for (int i = 0; i < 1000 && !has_nvml(); i++)
        support_sleep(10);
}

static int call_nvml(const char *name)
{
    int (*function)(void);

    *(void **)&function = dlsym(dlopen(NVML, RTLD_NOW), name);
    return function();
}

/* The argument is the number of milliseconds for each. */
SCENARIO(reads_then_adds)
{
    int ms = (int)strtol(argument, NULL, 10);

    await_nvml();
    keep_busy(inspect, ms);
    keep_busy(bump, ms);
}

SCENARIO_BEFORE_CUDA(makes_no_context)
{
    MUST(cuInit(0));
    support_sleep(400);
    printf("%d\n", has_nvml());
}

SCENARIO(exits_as_nvml_starts)
{
    await_nvml();
    keep_busy(inspect, 10);
}

/* As PyTorch does to count the GPUs, also in the workers that it forks. */
SCENARIO(uses_nvml)
{
    await_nvml();
    for (int i = 0, status; i < 5; i++) {
        support_sleep(30);

        pid_t child = fork();

        if (!child) {
            alarm(20);
            _exit(call_nvml("nvmlInit_v2"));
        }
        MUST(waitpid(child, &status, 0) != child || status);
    }
    MUST(call_nvml("nvmlInit_v2"));
    MUST(call_nvml("nvmlShutdown"));
    keep_busy(inspect, 800);
}

SCENARIO(forbids_ioctl)
{
    struct sock_fprog filter = filter_of("kill ioctl");

    await_nvml();
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
    keep_busy(inspect, 500);
}

static void launch_widely(uint64_t first, uint64_t bytes)
{
    MUST(cuLaunchKernel(inspect, 4096, 1, 1, 256, 1, 1, 0, NULL,
                        (void *[]){&first, &bytes, &(uint64_t){0xabcd}}, NULL));
}

/* A kernel that reads no bytes may be given anything in place of an address. */
SCENARIO(passes_a_secret)
{
    CUdeviceptr data;
    uint64_t secret;

    memcpy(&secret, "s3cr3t!!", sizeof secret);
    MUST(cuMemAlloc(&data, MIB));
    launch_widely(data, 256 * KIB);
    launch_widely(secret, 0);
    launch_widely((uintptr_t)&secret, 0);
    MUST(cuCtxSynchronize());
    printf("%llu %llu\n", data, (unsigned long long)(uintptr_t)&secret);
}
