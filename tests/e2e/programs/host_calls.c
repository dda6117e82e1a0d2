/* Programs whose time goes into CUDA calls that could be fewer. */
#include "tests/e2e/programs/spend.h"
#include "tests/e2e/programs/support.h"

enum { ROUNDS = 60, WORDS = 1 << 20 };

static uint32_t table[WORDS];

static CUresult query(CUevent event, CUstream stream)
{
    return support_is("event") ? cuEventQuery(event) : cuStreamQuery(stream);
}

/* Its CPU time is the least that it can have waited. It is held up once, as on a busy machine. */
SCENARIO(polls)
{
    CUstream stream = support_stream();
    uint64_t start = clock_now(), cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool was_held_up = false;
    CUevent event;

    MUST(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    support_launch(inspect, 0, 0, 400 * MS, stream);
    MUST(cuEventRecord(event, stream));
    while (query(event, stream) == CUDA_ERROR_NOT_READY) { /* line: poll */
        if (!was_held_up && clock_now() - start > 350 * MS) {
            was_held_up = true;
            support_sleep(5);
        }
    }
    printf("took wall %" PRIu64 "\ntook cpu %" PRIu64 "\n", clock_now() - start,
           clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu);
}

SCENARIO(looks_up_from_work)
{
    CUstream stream = support_stream();

    support_launch(inspect, 0, 0, 200 * MS, stream);
    while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY)
        spend_cpu(5 * MS);
}

SCENARIO(slow_calls)
{
    CUstream stream = support_stream();
    CUgraphExec built;
    CUgraph graph;

    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int node = 0; node < 1000; node++)
        support_launch(inspect, 0, 0, 0, stream);
    MUST(cuStreamEndCapture(stream, &graph));
    for (int i = 0; i < 5; i++) {
        TIMED("build", MUST(cuGraphInstantiateWithFlags(&built, graph, 0))); /* line: build */
        support_launch(inspect, 0, 0, 60 * MS, stream);
        TIMED("wait", MUST(cuStreamSynchronize(stream))); /* line: wait */
    }
}

/* On the simulated driver, each round's kernel gets the last one's handle, and must load again. */
SCENARIO(queries)
{
    const CUdevice_attribute asked[] = {CU_DEVICE_ATTRIBUTE_WARP_SIZE,
                                        CU_DEVICE_ATTRIBUTE_CLOCK_RATE};
    CUfunction kernel;
    CUmodule module;
    int value, sum = 0;

    for (int round = 0; round < 10; round++) {
        MUST(cuModuleLoadData(&module, "// A kernel"));
        MUST(cuModuleGetFunction(&kernel, module, "asked_about"));
        for (int i = 0; i < 100; i++) {
            MUST(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel));
            sum += value;
            MUST(cuDeviceGetAttribute(&value, asked[i % 10 == 9], 0)); /* line: ask */
            sum += value;
        }
        MUST(cuModuleUnload(module));
    }
    printf("%d\n", sum);
    SHOW(cuDeviceGetAttribute(&value, asked[0], 99));
}

static CUdeviceptr upload_table(void)
{
    CUdeviceptr device;

    for (uint32_t i = 0; i < WORDS; i++)
        table[i] = i + 1;
    MUST(cuMemAlloc(&device, sizeof table));
    MUST(cuMemcpyHtoD(device, table, sizeof table));
    return device;
}

/* Checks are paid for out of the run's time, so these go on for a while, however fast the copies.
 */
static bool goes_on(int *rounds, uint64_t start)
{
    if (*rounds < ROUNDS || clock_now() - start < 1000 * MS)
        return ++*rounds;
    printf("%d\n", *rounds);
    return false;
}

SCENARIO(uploads)
{
    CUdeviceptr device = upload_table();
    int rounds = 0;

    for (uint64_t start = clock_now(); goes_on(&rounds, start);) {
        table[WORDS / 3] += support_is("one-word-differs");
        MUST(cuMemcpyHtoD(device, table, sizeof table)); /* line: upload */
        support_kernels(inspect, 1);
    }
}

SCENARIO(round_trips)
{
    CUdeviceptr device = upload_table();
    int rounds = 0;

    for (uint64_t start = clock_now(); goes_on(&rounds, start);) {
        support_launch(bump, device, sizeof table, 0, NULL);
        MUST(cuMemcpyDtoH(table, device, sizeof table)); /* line: download */
        for (size_t i = 0; i < (support_is("all-changed") ? WORDS : 1); i++)
            table[i] += 7;
        MUST(cuMemcpyHtoD(device, table, sizeof table));
    }
}

/* The stream is still busy when each upload is asked for. */
SCENARIO(uploads_in_a_stream)
{
    CUstream stream = support_stream();
    CUdeviceptr device;

    memset(table, 7, sizeof table);
    MUST(cuMemAlloc(&device, sizeof table));
    for (int round = 0; round < ROUNDS; round++) {
        MUST(cuMemcpyHtoDAsync(device, table, sizeof table, stream)); /* line: in stream */
        support_launch(support_is("changed") ? bump : inspect, device, sizeof table,
                       round % 10 ? 0 : 12 * MS, stream);
    }
    MUST(cuStreamSynchronize(stream));
    printf("word %x\n", support_read(device));
}
