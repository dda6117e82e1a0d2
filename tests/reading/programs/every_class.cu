// Kernels that make the compiler write every class of instruction. They are never run.
#include <cuda_fp16.h>

__constant__ float weights[64];

template <class T> __device__ void pass_through(T *data, int from, int to)
{
    __shared__ T tile[64];
    T own[16];

    for (int i = 0; i < 16; i++)
        own[i] = data[i * from];
    tile[threadIdx.x] = own[to];
    __syncthreads();
    data[threadIdx.x] = tile[from];
}

extern "C" __global__ void widths(void *data, int from, int to)
{
    pass_through((char *)data, from, to);
    pass_through((short *)data, from, to);
    pass_through((int *)data, from, to);
    pass_through((long *)data, from, to);
    pass_through((float4 *)data, from, to);
}

extern "C" __global__ void atomics(int *ints, unsigned long long *longs, float *floats,
                                   double *doubles, int **anywhere)
{
    __shared__ int count;

    atomicAdd(ints + threadIdx.x, atomicMax(&count, ints[1]));
    atomicAdd(longs + threadIdx.x, atomicCAS(longs, 1, longs[2]));
    atomicAdd(floats + threadIdx.x, atomicAdd(floats, 2));
    atomicAdd(doubles + threadIdx.x, atomicAdd(doubles, 2));

    int *either = threadIdx.x & 1 ? &count : anywhere[threadIdx.x];

    either[2] = atomicExch(either, either[1]);
}

__device__ __noinline__ float apart(float x, int rounds)
{
    for (int i = 0; i < rounds; i++)
        x = __sinf(x) / weights[i];
    return x;
}

extern "C" __global__ void arithmetic(float *floats, double *doubles, half2 *halves, long *longs,
                                      cudaTextureObject_t texture, int rounds)
{
    float x = apart(tex1D<float>(texture, floats[threadIdx.x]), rounds);

    for (int i = 0; i < rounds; i++) {
        x = fmaxf(x * 0.3 + sqrt(doubles[i]), (float)longs[i]);
        halves[i] = halves[i] * halves[i + 1] + __float2half2_rn(x);
        longs[i] = min(longs[i] * (long)x, (long)__popc(i) << rounds);
        if (__any_sync(~0u, x > 3))
            x += __shfl_xor_sync(~0u, x, i);
    }
    floats[threadIdx.x] = x;
}

extern "C" __global__ void tensors(const unsigned *in, float *out, volatile int *flag)
{
    __shared__ uint4 tile[32];
    unsigned address = (unsigned)__cvta_generic_to_shared(tile + threadIdx.x), a, b;
    float4 sum = {};

    for (long long start = clock64(); !*flag && clock64() - start < 1000;)
        __nanosleep(20);
    __threadfence();
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(address),
                 "l"(in));
#endif
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(a), "=r"(b)
                 : "r"(address));
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                 : "r"(a), "r"(b), "r"(in[threadIdx.x]));
    ((float4 *)out)[threadIdx.x] = sum;
}
