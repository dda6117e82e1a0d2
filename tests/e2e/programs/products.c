/* Calls of the simulated cuBLAS, cuDNN and cuFFT. */
#include "tests/e2e/programs/support.h"
#include "tests/sim/libraries/libraries.h"

#define STATUS(call) printf("status %d\n", call)

static struct blas_handle blas = {.mode = 13};

static int multiply(int m, int k)
{
    return cublasSgemm_v2(&blas, 1, 0, m, 32, k, 0, 16, k, 32, k, 0, 48, m); /* line: gemm */
}

SCENARIO(matrices)
{
    const struct blas_layout a = {CUDA_R_16BF, 3, 80, 48, 80}, b = {CUDA_R_16BF, 3, 80, 24, 80},
                             d = {CUDA_R_32F, 3, 48, 24, 48};
    const struct blas_operation operation = {CUBLAS_COMPUTE_32F, CUBLAS_OP_T};
    const int64_t wide = INT64_C(1) << 32;

    for (int i = 0; i < 5; i++) {
        STATUS(multiply(64, 16));
        support_launch(inspect, 0, 0, 1000, NULL);
    }
    blas.mode += CUBLAS_TF32_TENSOR_OP_MATH;
    STATUS(multiply(64, 16));
    STATUS(cublasZgemmBatched(&blas, 0, 2, 8, 9, 10, NULL, 8, 8, 24, 9, NULL, 40, 8, 11));
    STATUS(cublasGemmStridedBatchedEx_64(&blas, 0, 0, wide, 2, 3, NULL, 16, CUDA_R_16F, wide, 8, 32,
                                         CUDA_R_16F, 3, 16, NULL, 48, CUDA_R_16F, wide, 24, 7,
                                         CUBLAS_COMPUTE_16F, -1));
    STATUS(cublasLtMatmul(NULL, &operation, NULL, 16, &a, 32, &b, NULL, 48, &d, 64, &d, NULL, NULL,
                          99, NULL));
    MUST(cuCtxSynchronize());
}

SCENARIO(refused)
{
    const int math = CUDNN_DEFAULT_MATH;
    uint64_t size;

    STATUS(multiply(-1, 16));
    STATUS(cublasSgemm_v2(NULL, 0, 0, 1, 1, 1, NULL, 0, 1, 0, 1, NULL, 0, 1));
    STATUS(cublasLtMatmul(NULL, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, NULL, 0,
                          NULL));
    STATUS(cudnnConvolutionBackwardData(NULL, NULL, NULL, NULL, NULL, NULL, &math, 0, NULL, 0, NULL,
                                        NULL, NULL));
    STATUS(cudnnBackendSetAttribute(NULL, CUDNN_ATTR_TENSOR_DIMENSIONS, 0, 4, NULL));
    STATUS(cudnnBackendExecute(NULL, NULL, NULL));
    STATUS(cufftPlan2d(NULL, 8, 8, CUFFT_C2C));
    STATUS(cufftXtMakePlanMany(1, 2, NULL, NULL, 1, 1, 0, NULL, 1, 1, 0, 1, &size, 0));
    STATUS(cufftXtExec(2, NULL, NULL, 1));
    support_kernels(inspect, 1);
}

static void *descriptor(void)
{
    void *made;

    MUST(cudnnBackendCreateDescriptor(0, &made));
    return made;
}

static void *with(void *owner, int attribute, int64_t count, const void *values)
{
    MUST(cudnnBackendSetAttribute(owner, attribute, 0, count, values));
    return owner;
}

/* As with the real library, a part can go once it has been used. */
static void *with_part(void *owner, int attribute, void *part)
{
    with(owner, attribute, 1, &part);
    MUST(cudnnBackendDestroyDescriptor(part));
    return owner;
}

static void *tensor(int64_t count, int64_t channels, int64_t side)
{
    return with(with(descriptor(), CUDNN_ATTR_TENSOR_DATA_TYPE, 1, &(int){CUDNN_DATA_FLOAT}),
                CUDNN_ATTR_TENSOR_DIMENSIONS, 4, (int64_t[]){count, channels, side, side});
}

static void *convolution(void)
{
    void *operation = descriptor();

    with_part(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, tensor(2, 16, 10));
    with_part(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, tensor(24, 8, 3));
    with_part(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, tensor(2, 24, 8));
    return with_part(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                     with(descriptor(), CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 1, &(int64_t){2}));
}

static void execute(void *first, void *second, int engine, int times)
{
    void *graph = with(descriptor(), CUDNN_ATTR_OPERATIONGRAPH_OPS, 2, (void *[]){first, second});
    void *heuristics = with_part(descriptor(), CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    void *results[] = {descriptor(), descriptor()};
    int64_t count;

    MUST(
        cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, 0, 2, &count, results));

    void *plan = with_part(descriptor(), CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, results[engine]);

    for (int i = 0; i < times; i++)
        STATUS(cudnnBackendExecute(NULL, plan, NULL));
    MUST(cudnnBackendDestroyDescriptor(plan));

    /* It may well get the same address. */
    STATUS(cudnnBackendExecute(NULL, descriptor(), NULL));
}

SCENARIO(convolutions)
{
    const struct dnn_tensor x = {CUDNN_DATA_HALF, {4, 3, 9, 9}},
                            w = {CUDNN_DATA_HALF, {6, 3, 3, 3}},
                            y = {CUDNN_DATA_HALF, {4, 6, 7, 7}};

    STATUS(cudnnConvolutionBackwardData(NULL, NULL, &w, NULL, &y, NULL, &(int){CUDNN_DEFAULT_MATH},
                                        1, NULL, 5, NULL, &x, NULL));
    execute(convolution(), descriptor(), 0, 2);
    execute(descriptor(), convolution(), 1, 3);
    execute(descriptor(), descriptor(), 0, 1);
    execute(convolution(), convolution(), 0, 1);
    MUST(cuCtxSynchronize());
}

static void *with_matrices(void *operation, int attribute, int64_t rows, int64_t columns)
{
    void *made = with(descriptor(), CUDNN_ATTR_TENSOR_DATA_TYPE, 1, &(int){CUDNN_DATA_HALF});

    with(made, CUDNN_ATTR_TENSOR_DIMENSIONS, 4, (int64_t[]){2, 8, rows, columns});
    return with_part(operation, attribute, made);
}

static void *matmul(int64_t m, int64_t n, int64_t k)
{
    return with_matrices(with_matrices(descriptor(), CUDNN_ATTR_OPERATION_MATMUL_ADESC, m, k),
                         CUDNN_ATTR_OPERATION_MATMUL_CDESC, m, n);
}

static void *attention(int queries_attribute, int values_attribute)
{
    return with_matrices(with_matrices(descriptor(), queries_attribute, 100, 64), values_attribute,
                         300, 32);
}

SCENARIO(fused)
{
    enum { Q = CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, V = CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC };

    execute(matmul(100, 32, 300), matmul(100, 300, 64), 0, 1);
    execute(attention(Q, V), descriptor(), 0, 2);
    execute(attention(CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC, CUDNN_ATTR_OPERATION_SDPA_BWD_VDESC),
            descriptor(), 0, 1);
    execute(with_matrices(attention(Q, V), CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC, 4, 1),
            descriptor(), 0, 1);
    MUST(cuCtxSynchronize());
}

SCENARIO(transforms)
{
    uint64_t size;
    int plan;

    STATUS(cufftPlan2d(&plan, 64, 16, CUFFT_D2Z));
    for (int i = 0; i < 2; i++)
        STATUS(cufftXtExec(plan, NULL, NULL, -1));
    STATUS(cufftDestroy(plan));
    STATUS(cufftXtExec(plan, NULL, NULL, -1));
    STATUS(cufftXtMakePlanMany(plan, 1, (long long[]){1000}, NULL, 1, 2, CUDA_C_32F, NULL, 3, 4,
                               CUDA_C_32F, 30, &size, CUDA_C_32F));
    STATUS(cufftXtExec(plan, NULL, NULL, 1));
    MUST(cuCtxSynchronize());
}

static CUgraph capture(int k)
{
    CUgraph graph;

    MUST(cuStreamBeginCapture(blas.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    STATUS(multiply(64, k));
    support_launch(inspect, 0, 0, 1000, blas.stream);
    STATUS(multiply(64, 2 * k));
    MUST(cuStreamEndCapture(blas.stream, &graph));
    return graph;
}

SCENARIO(graph)
{
    CUgraphExec executable;

    blas.stream = support_stream();
    MUST(cuGraphInstantiateWithFlags(&executable, capture(16), 0));
    for (int i = 0; i < 4; i++)
        MUST(cuGraphLaunch(executable, blas.stream));
    if (support_is("updated")) {
        support_sleep(3);
        MUST(cuGraphExecUpdate(executable, capture(100), &(CUgraphExecUpdateResultInfo){0}));
        MUST(cuGraphLaunch(executable, blas.stream));
    }
    MUST(cuCtxSynchronize());
}

/* Launches nothing but for the last, so that it is quick. */
SCENARIO(many_shapes)
{
    if (!freopen("/dev/null", "w", stdout))
        exit(1);
    for (int k = 1; k <= 1 << 16; k++)
        multiply(-1, k);
    STATUS(multiply(64, 16));
    MUST(cuCtxSynchronize());
}
