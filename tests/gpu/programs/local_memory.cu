// Kernels that use local memory, each with a twin that does the same work without it. A kernel's
// `<0>` is as it was, and its `<1>` follows the advice. The argument is the milliseconds for each.
#include "../../../examples/example.cuh"

static const int THREADS = 256, BLOCKS = 2048, COUNT = THREADS * BLOCKS;

__device__ int thread_number()
{
    return blockIdx.x * THREADS + threadIdx.x;
}

// Spills in a loop of arithmetic.
template <int fixed>
__global__ void __launch_bounds__(THREADS, fixed ? 2 : 6) springs(float *x, int steps)
{
    float place[28], speed[28] = {}, sum = 0;

#pragma unroll
    for (int k = 0; k < 28; k++)
        place[k] = x[thread_number()] + k;
#pragma unroll 1
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int k = 0; k < 28; k++) {
            speed[k] += 0.01F * (place[(k + 1) % 28] + place[(k + 27) % 28] - 2 * place[k]);
            place[k] += 0.01F * speed[k];
        }
#pragma unroll
    for (int k = 0; k < 28; k++)
        sum += place[k];
    x[thread_number()] = sum;
}

// Spills in a loop that also reads global memory.
template <int fixed>
__global__ void __launch_bounds__(THREADS, fixed ? 2 : 8) filter(float *x, int steps)
{
    float window[36] = {}, sum = 0;

#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        float value = x[step * COUNT + thread_number()];

#pragma unroll
        for (int k = 0; k < 36; k++)
            value = window[k] += 0.1F * (value - window[k]);
        sum += value;
    }
    x[thread_number()] = sum;
}

// An array whose index the data decide.
template <int fixed> __global__ void tally(float *x, int steps)
{
    __shared__ float shared[fixed ? 40 : 1][THREADS];
    float own[40], most = 0;
    unsigned key = thread_number();
    auto bin = [&](int k) -> float & { return fixed ? shared[k][threadIdx.x] : own[k]; };

    for (int k = 0; k < 40; k++)
        bin(k) = 0;
    for (int step = 0; step < steps; step++) {
        key = key * 1664525 + 1013904223;
        bin(__umulhi(key, 40)) += 1;
    }
    for (int k = 0; k < 40; k++)
        most = fmaxf(most, bin(k));
    x[thread_number()] = most / steps;
}

// An array under loops whose count is not known.
template <int fixed> __global__ void casteljau(float *x, int steps)
{
    float point[24], sum = 0;
    int degree = fixed ? 24 : 6 * steps;

#pragma unroll 1
    for (int step = 0; step < steps; step++) {
#pragma unroll(fixed ? 24 : 4)
        for (int k = 0; k < degree; k++)
            point[k] = x[thread_number()] + k * step;
#pragma unroll(fixed ? 24 : 1)
        for (int left = degree - 1; left; left--)
#pragma unroll(fixed ? 24 : 4)
            for (int k = 0; k < left; k++)
                point[k] += 0.3F * (point[k + 1] - point[k]);
        sum += point[0];
    }
    x[thread_number()] = sum * 1e-3F;
}

// Sound: it spills around its loop, and not in it.
template <int fixed>
__global__ void __launch_bounds__(THREADS, fixed ? 2 : 8) around(float *x, int steps)
{
    volatile float *own = x + thread_number();
    float held[32], value = *own;

#pragma unroll
    for (int k = 0; k < 32; k++)
        held[k] = own[k * COUNT];
    for (int step = 0; step < steps; step++)
        value = value * value * 0.1F + 0.5F;
#pragma unroll
    for (int k = 0; k < 32; k++)
        own[k * COUNT] = held[k] * value;
}

// Sound: sinf uses local memory only for huge arguments.
__global__ void waves(float *x, int steps)
{
    for (int step = 0; step < steps; step++)
        x[thread_number()] = sinf(x[thread_number()] + step);
}

int main(int argc, char **argv)
{
    const struct {
        void (*kernel)(float *, int);
        int steps;
    } cases[] = {{springs<0>, 50},   {springs<1>, 50},   {filter<0>, 64},   {filter<1>, 64},
                 {tally<0>, 200},    {tally<1>, 200},    {casteljau<0>, 4}, {casteljau<1>, 4},
                 {around<0>, 20000}, {around<1>, 20000}, {waves, 200}};
    std::chrono::milliseconds each(argc > 1 ? atoi(argv[1]) : 100);
    auto *x = reinterpret_cast<float *>(device_zeros(64 * COUNT));

    for (auto [kernel, steps] : cases)
        for (auto end = std::chrono::steady_clock::now() + each;
             std::chrono::steady_clock::now() < end;) {
            for (int i = 0; i < 10; i++)
                kernel<<<BLOCKS, THREADS>>>(x, steps);
            CHECK(cudaDeviceSynchronize());
        }
    CHECK(cudaFree(x));
}
