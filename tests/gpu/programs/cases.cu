// Programs for the real runtime and driver. `cases NAME` runs one.
#include "../../../examples/example.cuh"

#include <cuda_profiler_api.h>
#include <cuprof.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <unistd.h>

#include <string>
#include <vector>

#define SHOW(call) (printf("%s: %s\n", #call, cudaGetErrorName(call)), (void)cudaGetLastError())

static const size_t MiB = 1 << 20;

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

__global__ void by_size()
{
}

__global__ void by_shared(float *out)
{
    extern __shared__ float shared[];

    if (out)
        *out = shared[0];
}

__global__ void by_registers(float *out)
{
    float values[96];

    if (!out)
        return;
#pragma unroll
    for (int i = 0; i < 96; i++)
        values[i] = out[i * blockDim.x + threadIdx.x];
    while (values[0] < 100) {
#pragma unroll
        for (int i = 0; i < 96; i++)
            values[i] = values[i] * values[(i + 1) % 96] + 1;
    }
#pragma unroll
    for (int i = 0; i < 96; i++)
        out[i * blockDim.x + threadIdx.x] = values[i];
}

static void launch(int count)
{
    while (count--)
        by_size<<<1, 1>>>();
}

static void kinds()
{
    void *device, *pitched, *managed, *pinned, *ordered;
    size_t pitch;

    for (int round = 0; round < 3; round++) {
        CHECK(cudaMalloc(&device, 1000));
        CHECK(cudaMallocPitch(&pitched, &pitch, 100, 30));
        CHECK(cudaMallocManaged(&managed, 5000));
        CHECK(cudaMallocHost(&pinned, 7000));
        CHECK(cudaMallocAsync(&ordered, 9000, nullptr));
        cuprof_name(device, "first");
        launch(1);
        CHECK(cudaFreeAsync(ordered, nullptr));
        CHECK(cudaFreeHost(pinned));
        CHECK(cudaFree(managed));
        CHECK(cudaFree(pitched));
        CHECK(cudaFree(device));
    }
    printf("pitch %zu\n", pitch);
}

static void show_pointer(const void *pointer)
{
    cudaPointerAttributes attributes;

    SHOW(cudaPointerGetAttributes(&attributes, pointer));
    printf("type %d, device %d, host pointer is itself %d\n", attributes.type, attributes.device,
           attributes.hostPointer == pointer);
}

static void queries()
{
    static char host[8192];
    char *device, *managed;
    cudaStream_t stream;

    CHECK(cudaMalloc(&device, 4100));
    SHOW(cudaMemcpy(device, host, 4100, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, host, 4101, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(device + 4100, 0, 1));
    SHOW(cudaMemcpy2D(device, 100, host, 100, 100, 41, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(device, 100, host, 100, 100, 42, cudaMemcpyHostToDevice));
    SHOW(cudaMemset2D(device, 100, 0, 100, 41));
    SHOW(cudaMemset2D(device, 100, 0, 100, 42));
    show_pointer(device + 4099);
    show_pointer(device + 4104);
    CHECK(cudaFree(device));
    show_pointer(device);
    SHOW(cudaMemset(device, 0, 1));
    SHOW(cudaMemcpy(device, host, 1, cudaMemcpyHostToDevice));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMallocManaged(&managed, 5000));
    SHOW(cudaStreamAttachMemAsync(stream, managed, 5000));
    SHOW(cudaStreamAttachMemAsync(stream, managed, 8192));
    SHOW(cudaFree(managed));
}

static void expiry()
{
    void *block;

    CHECK(cudaMalloc(&block, 64 * MiB));
    CHECK(cudaFree(block));
    usleep(3200000);
}

static void fill()
{
    unsigned *block;

    for (int round = 0; round < 2; round++) {
        CHECK(cudaMalloc(&block, MiB));
        add<<<1, 1>>>(block, nullptr, 1);
        printf("%u\n", finish(block));
    }
}

static void windows()
{
    launch(3);
    CHECK(cudaProfilerStart());
    launch(5);
    nvtxRangePushA("solve");
    launch(7);
    nvtxRangePop();
    CHECK(cudaProfilerStop());
    launch(11);
    CHECK(cudaDeviceSynchronize());
}

// Launches 2, 3 and 4 kernels at 4, 5 and 6 seconds after `started`.
static void timed(std::chrono::steady_clock::time_point started)
{
    CHECK(cudaFree(nullptr));
    for (int second = 4; second <= 6; second++) {
        while (std::chrono::steady_clock::now() - started < std::chrono::seconds(second))
            usleep(1000);
        launch(second - 2);
    }
    CHECK(cudaDeviceSynchronize());
}

static void stuck()
{
    cudaStream_t slow;

    CHECK(cudaStreamCreateWithFlags(&slow, cudaStreamNonBlocking));
    spin<<<1, 1, 0, slow>>>(1);
    launch(50);
    spin<<<1, 1, 0, slow>>>(6000000000);
    launch(50);
    usleep(600000);
    raise(SIGKILL);
}

template <typename Kernel>
static void print_fit(const char *name, Kernel kernel, int block, size_t shared)
{
    int blocks;

    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, block, shared));
    printf("%s %d %d\n", name, block, blocks);
}

static void occupancy()
{
    for (int block : {32, 96, 160}) {
        by_size<<<1, block>>>();
        print_fit("by_size", by_size, block, 0);
        by_shared<<<1, block, 45000 + block>>>(nullptr);
        print_fit("by_shared", by_shared, block, 45000 + block);
        by_registers<<<1, block>>>(nullptr);
        print_fit("by_registers", by_registers, block, 0);
    }
    CHECK(cudaDeviceSynchronize());
}

static void rank()
{
    bool is_heavy = std::string(getenv("OMPI_COMM_WORLD_RANK")) == "2";
    unsigned *values = device_zeros(is_heavy ? 64 * MiB : 4 * MiB);

    for (int step = 0; step < (is_heavy ? 400 : 20); step++)
        spin<<<1, 1>>>(1000000);
    finish(values);
}

int main(int argc, char **argv)
{
    const std::pair<std::string, void (*)()> cases[] = {
        {"kinds", kinds},     {"queries", queries}, {"expiry", expiry},       {"fill", fill},
        {"windows", windows}, {"stuck", stuck},     {"occupancy", occupancy}, {"rank", rank}};

    if (argc == 2 && std::string(argv[1]) == "timed")
        return timed(std::chrono::steady_clock::now()), 0;
    for (const auto &each : cases)
        if (argc == 2 && each.first == argv[1])
            return each.second(), 0;
    return 2;
}
