// A plugin with a runtime of its own, which it first calls from a constructor.
__global__ void fill(int *block)
{
    *block = 1;
}

__attribute__((constructor)) static void warm_up()
{
    void *block;
    cudaMalloc(&block, 1000);
    cudaFree(block);
}

extern "C" int replace(int **block)
{
    if (cudaFree(*block) || cudaMalloc(block, 4 << 20))
        return 1;
    fill<<<1, 1>>>(*block);
    return cudaDeviceSynchronize();
}
