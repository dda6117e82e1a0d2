/* Programs that mark the part that matters: 2 launches come before it, 3 inside and 4 after. */
#include "preload/include/cuprof.h"
#include "tests/e2e/programs/support.h"

#include <nvtx3/nvToolsExt.h>
#include <signal.h>

/* Their header is not in every distribution of CUDA. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

static void mark(bool begins)
{
    for (int twice = 0; twice < 2; twice++) {
        if (support_is("profiler"))
            MUST(begins ? cuProfilerStart() : cuProfilerStop());
        else if (support_is("header"))
            (begins ? cuprof_start : cuprof_stop)();
    }
    if (support_is("range") && begins)
        nvtxRangePushA("inner part");
    else if (support_is("range"))
        nvtxRangePop();
    else if (support_is("paced"))
        support_pause();
}

SCENARIO(window)
{
    CUdeviceptr field;

    cuprof_flush();
    MUST(cuMemAllocManaged(&field, 2 * MIB, CU_MEM_ATTACH_GLOBAL));
    memset((void *)field, 0, 2 * MIB);
    support_kernels(inspect, 2);
    mark(true);
    support_prime(1000);
    support_launch(bump, field, 2 * MIB, 0, NULL);
    support_kernels(bump, 2);
    mark(false);
    support_prime(2000);
    support_kernels(inspect, 4);
}

SCENARIO_BEFORE_CUDA(ranges)
{
    nvtxRangePushA("whole");
    support_start();
    support_kernels(inspect, 1);
    for (int step = 0; step < 3; step++) {
        nvtxRangePushA("step");
        support_kernels(bump, 2);
        nvtxRangePop();
    }
    nvtxRangePop();
    support_kernels(inspect, 1);
}

SCENARIO(header)
{
    CUdeviceptr block;

    MUST(cuMemAlloc(&block, 3 * MIB));
    cuprof_name((void *)block, "pressure");
    cuprof_name(NULL, NULL);
    support_prime(MIB);
    cuprof_trim();
    support_prime(MIB);
    MUST(cuMemFree(block));
    support_kernels(inspect, 3);
    cuprof_flush();
    printf("pending error %d\n", dlerror() != NULL);
    if (support_is("killed"))
        raise(SIGKILL);
}

static void push_in(nvtxDomainHandle_t domain, const char *name)
{
    nvtxDomainRangePushEx(domain,
                          &(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                   .message.ascii = name});
}

SCENARIO(overlapping_ranges)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");

    nvtxRangePushA("early");
    push_in(io, "late");
    support_kernels(inspect, 1);
    nvtxRangePop();
    support_kernels(inspect, 2);
    nvtxDomainRangePop(io);

    nvtxRangeId_t request = nvtxRangeStartA("request");

    nvtxRangePushW(L"\u00e9tape \u4e00");
    support_kernels(inspect, 4);
    nvtxRangeEnd(request);
    support_kernels(inspect, 8);
    nvtxRangePop();
}

/* Half are started before the trace is open. */
SCENARIO_BEFORE_CUDA(many_started_ranges)
{
    nvtxRangeId_t requests[500];

    for (int i = 0; i < 500; i++) {
        if (i == 250)
            support_start();
        requests[i] = nvtxRangeStartA("request");
    }
    support_kernels(inspect, 1);
    for (int i = 0; i < 500; i++)
        nvtxRangeEnd(requests[i]);
    support_kernels(inspect, 2);
}

SCENARIO(too_deep)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");

    push_in(io, "outer");
    for (int i = 0; i < 200; i++)
        nvtxRangePushA("r");
    nvtxDomainRangePop(io);
    for (int i = 0; i < 199; i++)
        nvtxRangePop();
    support_kernels(inspect, 1);
    nvtxRangePop();
    support_kernels(inspect, 2);
}
