// One copy of every form, so that what the hooks count can be compared with what CUPTI records.
#include "../../../examples/example.cuh"

#include <vector>

static const size_t WIDTH = 256, HEIGHT = 32, DEPTH = 4, BYTES = WIDTH * HEIGHT * DEPTH;

int main()
{
    std::vector<char> pageable(BYTES);
    char *device, *other, *pinned;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<char>();
    cudaMemcpy3DParms solid = {};
    cudaStream_t stream;
    cudaArray_t array;

    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&device, BYTES));
    CHECK(cudaMalloc(&other, BYTES));
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaMallocArray(&array, &format, WIDTH, HEIGHT));
    CHECK(cudaMemcpy(device, pageable.data(), BYTES, cudaMemcpyDefault));
    CHECK(cudaMemcpy(device, pageable.data(), 0, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyAsync(pinned, device, 1000, cudaMemcpyDeviceToHost, cudaStreamPerThread));
    CHECK(cudaMemcpyAsync(other, device, 2000, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaMemcpy2D(device, WIDTH, pinned, WIDTH, 100, HEIGHT, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy2DToArray(array, 0, 0, pinned, WIDTH, WIDTH, HEIGHT, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(device, 0, 4000));
    CHECK(cudaMemset2DAsync(device, WIDTH, 0, 64, HEIGHT, stream));
    solid.srcPtr = make_cudaPitchedPtr(device, WIDTH, WIDTH, HEIGHT);
    solid.dstPtr = make_cudaPitchedPtr(pinned, WIDTH, WIDTH, HEIGHT);
    solid.extent = make_cudaExtent(128, HEIGHT / 2, DEPTH);
    solid.kind = cudaMemcpyDeviceToHost;
    CHECK(cudaMemcpy3DAsync(&solid, stream));
#if CUDART_VERSION >= 13000
    void *targets[] = {device, device + 1024, pinned + 4096};
    const void *sources[] = {pinned, pinned + 2048, other};
    size_t sizes[] = {300, 500, 700}, first = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};

    CHECK(cudaMemcpyBatchAsync(targets, sources, sizes, 3, &attributes, &first, 1, stream));
#endif
    CHECK(cudaDeviceSynchronize());
}
