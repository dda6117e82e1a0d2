/* NVTX beyond plain ranges: marks, names of threads, and ranges that end oddly or never. */
#include "tests/e2e/programs/support.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#define MESSAGE(text)                                                                              \
    (&(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,                         \
                              .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text)})

static void *name_loader(void *unused)
{
    nvtxNameOsThreadW((uint32_t)pthread_self(), L"charg\u00e9");
    nvtxMarkA("loaded");
    return unused;
}

SCENARIO_BEFORE_CUDA(marks)
{
    nvtxNameOsThreadA((uint32_t)getpid(), "solver");
    for (int i = 0; i < (support_is("many") ? 5000 : 1); i++)
        nvtxMarkA("parsed");
    support_start();
    nvtxRangePushA("step");
    for (int i = 0; i < 3; i++)
        nvtxDomainMarkEx(nvtxDomainCreateA("io"), MESSAGE("saved"));
    support_kernels(inspect, 1);
    nvtxRangePop();
    nvtxMarkW(L"termin\u00e9");
    support_in_threads(name_loader, 1, 256 * KIB);
}

static void run_steps(void)
{
    for (int i = 0; i < 3; i++) {
        nvtxRangePushA("step");
        support_kernels(bump, 2);
        nvtxRangePop();
    }
}

/* As NCCL marks its start-up. */
SCENARIO(ended_with_payload)
{
#ifdef NVTX3EXT_CBID_nvtxRangePopPayload
    nvtxDomainHandle_t library = nvtxDomainCreateA("comm");
    const nvtxPayloadData_t payload = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 4, "rank"};

    nvtxDomainRangePushEx(library, MESSAGE("init"));
    printf("%d\n", nvtxRangePushPayload(library, &payload, 1));
    support_kernels(inspect, 1);
    nvtxDomainRangePop(library);
    printf("%d\n", nvtxRangePopPayload(library, &payload, 1));
    nvtxRangeEndPayload(library, nvtxDomainRangeStartEx(library, MESSAGE("connect")), &payload, 1);
    run_steps();
#endif
}

SCENARIO(never_ended)
{
    run_steps();
    nvtxRangePushA("set-up");
    nvtxDomainRangePushEx(nvtxDomainCreateA("comm"), MESSAGE("init"));
    support_kernels(inspect, 1);
    nvtxRangePop();
    run_steps();
    nvtxRangePushA("output");
    support_kernels(inspect, 4);
}
