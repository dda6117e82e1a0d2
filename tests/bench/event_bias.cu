// Kernels and copies of known lengths, on a busy stream and on an idle one. With `events` it prints
// what two events read around each, in microseconds. Without, it is a program to be profiled.
#include "../../examples/example.cuh"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

static const int ROUNDS = 400;
static bool reads_events;
static cudaStream_t stream;

template <int US, bool IS_BUSY> __global__ void spin()
{
    unsigned long long start, now;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now < start + US * 1000ULL);
}

static double microseconds()
{
    auto now = std::chrono::steady_clock::now().time_since_epoch();

    return std::chrono::duration<double, std::micro>(now).count();
}

static double median(std::vector<double> values)
{
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

static void run(const std::string &label, bool is_busy, const std::function<void()> &work)
{
    std::vector<cudaEvent_t> events(reads_events ? 2 * ROUNDS : 0);
    std::vector<double> readings, calls;

    for (cudaEvent_t &event : events)
        CHECK(cudaEventCreate(&event));
    work();
    for (int i = 0; i < ROUNDS; i++) {
        if (!is_busy)
            CHECK(cudaStreamSynchronize(stream));
        else if (i % 100 == 0)
            spin<2000, true><<<1, 1, 0, stream>>>();

        double start = microseconds();

        if (reads_events)
            CHECK(cudaEventRecord(events[2 * i], stream));
        work();
        calls.push_back(microseconds() - start);
        if (reads_events)
            CHECK(cudaEventRecord(events[2 * i + 1], stream));
    }
    CHECK(cudaStreamSynchronize(stream));
    for (size_t i = 0; i < events.size(); i += 2) {
        float ms;

        CHECK(cudaEventElapsedTime(&ms, events[i], events[i + 1]));
        readings.push_back(ms * 1e3);
    }
    if (reads_events)
        printf("%s/%s %.2f, calls %.2f\n", label.c_str(), is_busy ? "busy" : "idle",
               median(readings), median(calls));
}

template <int US> static void kernels()
{
    run("spin/" + std::to_string(US), true, [] { spin<US, true><<<1, 1, 0, stream>>>(); });
    run("spin/" + std::to_string(US), false, [] { spin<US, false><<<1, 1, 0, stream>>>(); });
}

static void copies(size_t bytes, bool is_busy)
{
    std::vector<char> pageable(bytes);
    std::string size = std::to_string(bytes);
    char *device, *pinned;
    auto copy = [&](const char *label, void *to, const void *from) {
        run(label + size, is_busy,
            [&] { CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream)); });
    };

    CHECK(cudaMalloc(&device, 2 * bytes));
    CHECK(cudaMallocHost(&pinned, bytes));
    copy("pinned-up/", device, pinned);
    copy("pinned-down/", pinned, device);
    copy("pageable-up/", device, pageable.data());
    copy("pageable-down/", pageable.data(), device);
    copy("device/", device, device + bytes);
    run("memset/" + size, is_busy, [&] { CHECK(cudaMemsetAsync(device, 0, bytes, stream)); });
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(device));
}

int main(int count, char **words)
{
    reads_events = count > 1 && strcmp(words[1], "events") == 0;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    kernels<0>();
    kernels<5>();
    kernels<20>();
    kernels<100>();
    for (size_t bytes : {size_t{64}, size_t{1} << 20})
        for (bool is_busy : {true, false})
            copies(bytes, is_busy);
}
