#include "report/symbols/owners.h"

#include "report/symbols/names.h"

#include <ctype.h>
#include <string.h>

struct pattern {
    const char *text;
    enum owner owner;
    const char *name;
};

/* The starts of file names. The first match counts. */
static const struct pattern modules[] = {
    {"libcuda.so", OWNER_CUDA},
    {"libcudart", OWNER_CUDA},
    {"libcupti", OWNER_CUDA},
    {"libnvidia-", OWNER_CUDA},
    {"libcuprof.so", OWNER_CUDA},
    {"libToolsInjection", OWNER_CUDA},
    {"libnvrtc", OWNER_CUDA},
    {"libnvJitLink", OWNER_CUDA},
    {"libcublas", OWNER_LIBRARY, "cuBLAS"},
    {"libcudnn", OWNER_LIBRARY, "cuDNN"},
    {"libcufft", OWNER_LIBRARY, "cuFFT"},
    {"libcurand", OWNER_LIBRARY, "cuRAND"},
    {"libcusolver", OWNER_LIBRARY, "cuSOLVER"},
    {"libcusparse", OWNER_LIBRARY, "cuSPARSE"},
    {"libcutensor", OWNER_LIBRARY, "cuTENSOR"},
    {"libcufile", OWNER_LIBRARY, "cuFile"},
    {"libnccl", OWNER_LIBRARY, "NCCL"},
    {"libnvshmem", OWNER_LIBRARY, "NVSHMEM"},
    {"libnpp", OWNER_LIBRARY, "NPP"},
    {"libnvjpeg", OWNER_LIBRARY, "nvJPEG"},
    {"libnvinfer", OWNER_LIBRARY, "TensorRT"},
    {"libmpi", OWNER_LIBRARY, "MPI"},
    {"libopen-pal", OWNER_LIBRARY, "MPI"},
    {"libopen-rte", OWNER_LIBRARY, "MPI"},
    {"libpmix", OWNER_LIBRARY, "MPI"},
    {"libfabric", OWNER_LIBRARY, "MPI"},
    {"mca_", OWNER_LIBRARY, "MPI"},
    {"libmca_", OWNER_LIBRARY, "MPI"},
    {"libucs", OWNER_LIBRARY, "UCX"},
    {"libuct", OWNER_LIBRARY, "UCX"},
    {"libucp", OWNER_LIBRARY, "UCX"},
    {"libtorch", OWNER_FRAMEWORK, "PyTorch"},
    {"libc10", OWNER_FRAMEWORK, "PyTorch"},
    {"xla_cuda_plugin", OWNER_FRAMEWORK, "JAX"},
    {"libtensorflow", OWNER_FRAMEWORK, "TensorFlow"},
    {"libacc", OWNER_FRAMEWORK, "OpenACC"},
    {"libnvomp", OWNER_FRAMEWORK, "OpenMP"},
    {"libomptarget", OWNER_FRAMEWORK, "OpenMP"},
    {"librmm", OWNER_FRAMEWORK, "RMM"},
    {"libkokkos", OWNER_TEMPLATES},
    {"libcudafor", OWNER_CUDA},
    {"libc.so", OWNER_SYSTEM},
    {"libc-2", OWNER_SYSTEM},
    {"libpthread", OWNER_SYSTEM},
    {"libstdc++", OWNER_SYSTEM},
    {"libc++", OWNER_SYSTEM},
    {"libgcc_s", OWNER_SYSTEM},
    {"libgomp", OWNER_SYSTEM},
    {"libgfortran", OWNER_SYSTEM},
    {"libm.so", OWNER_SYSTEM},
    {"libm-2", OWNER_SYSTEM},
    {"libmvec", OWNER_SYSTEM},
    {"libdl", OWNER_SYSTEM},
    {"librt", OWNER_SYSTEM},
    {"libz.", OWNER_SYSTEM},
    {"libunwind", OWNER_SYSTEM},
    {"linux-vdso", OWNER_SYSTEM},
    {"libomp.", OWNER_SYSTEM},
    {"libffi", OWNER_SYSTEM},
    {"libasan", OWNER_SYSTEM},
    {"libtsan", OWNER_SYSTEM},
    {"ld-linux", OWNER_SYSTEM},
    {"libpython", OWNER_SYSTEM},
    {"python3", OWNER_SYSTEM},
    {NULL},
};

/* Parts of the paths of Python packages, for their scripts and their extension modules alike. */
static const struct pattern packages[] = {
    {"-packages/torch/", OWNER_FRAMEWORK, "PyTorch"},
    {"/torchinductor_", OWNER_FRAMEWORK, "PyTorch"},
    {"/torch_compile_cache/", OWNER_FRAMEWORK, "PyTorch"},
    {"<eval_with_key>", OWNER_FRAMEWORK, "PyTorch"},
    {"-packages/cupy", OWNER_FRAMEWORK, "CuPy"},
    {"-packages/jax", OWNER_FRAMEWORK, "JAX"},
    {"-packages/numba", OWNER_FRAMEWORK, "Numba"},
    {"-packages/triton/", OWNER_FRAMEWORK, "Triton"},
    {"-packages/tensorflow/", OWNER_FRAMEWORK, "TensorFlow"},
    {"/site-packages/", OWNER_SYSTEM},
    {"/dist-packages/", OWNER_SYSTEM},
    {"/lib/python3", OWNER_SYSTEM},
    {"/lib64/python3", OWNER_SYSTEM},
    {"<frozen ", OWNER_SYSTEM},
    {"<shim>", OWNER_SYSTEM},
    {"<cuprof>", OWNER_SYSTEM},
    {NULL},
};

/* Parts of source paths. */
static const struct pattern sources[] = {
    {".cudafe1.stub.c", OWNER_CUDA},     {"/include/cuda_runtime", OWNER_CUDA},
    {"/include/crt/", OWNER_CUDA},       {"/include/nvtx3/", OWNER_CUDA},
    {"/include/cccl/", OWNER_TEMPLATES}, {"/include/thrust/", OWNER_TEMPLATES},
    {"/include/cub/", OWNER_TEMPLATES},  {"/include/cuda/", OWNER_TEMPLATES},
    {"/Kokkos_", OWNER_TEMPLATES},       {"/include/c++/", OWNER_SYSTEM},
    {"/usr/include/", OWNER_SYSTEM},     {NULL},
};

/* The starts of function names. */
static const struct pattern scopes[] = {
    {"__device_stub_", OWNER_CUDA},
    {"__wrapper__device_stub_", OWNER_CUDA},
    {"__cuda", OWNER_CUDA},
    {"libcudart_static_", OWNER_CUDA},
    {"cudart::", OWNER_CUDA},
    {"thrust::", OWNER_TEMPLATES},
    {"cub::", OWNER_TEMPLATES},
    {"cuda::", OWNER_TEMPLATES},
    {"Kokkos::", OWNER_TEMPLATES},
    {"RAJA::", OWNER_TEMPLATES},
    {"rmm::", OWNER_FRAMEWORK, "RMM"},
    {"umpire::", OWNER_FRAMEWORK, "Umpire"},
    {"std::", OWNER_SYSTEM},
    {"__gnu_cxx::", OWNER_SYSTEM},
    {NULL},
};

/* The starts of functions in libgomp, whose others run the program's own threads. */
static const struct pattern offloading[] = {
    {"GOACC_", OWNER_FRAMEWORK, "OpenACC"},
    {"acc_", OWNER_FRAMEWORK, "OpenACC"},
    {"GOMP_target", OWNER_FRAMEWORK, "OpenMP"},
    {NULL},
};

/* Followed by a capital: the public functions of statically linked libraries. */
static const struct pattern interfaces[] = {
    {"cuda", OWNER_CUDA},
    {"__cuda", OWNER_CUDA},
    {"cublas", OWNER_LIBRARY, "cuBLAS"},
    {"cudnn", OWNER_LIBRARY, "cuDNN"},
    {"cufft", OWNER_LIBRARY, "cuFFT"},
    {"curand", OWNER_LIBRARY, "cuRAND"},
    {"cusolver", OWNER_LIBRARY, "cuSOLVER"},
    {"cusparse", OWNER_LIBRARY, "cuSPARSE"},
    {"nccl", OWNER_LIBRARY, "NCCL"},
    {NULL},
};

static const struct pattern *starting(const struct pattern *patterns, const char *text)
{
    for (; text && patterns->text; patterns++)
        if (strncmp(text, patterns->text, strlen(patterns->text)) == 0)
            return patterns;
    return NULL;
}

static const struct pattern *containing(const struct pattern *patterns, const char *text)
{
    for (; text && patterns->text; patterns++)
        if (strstr(text, patterns->text))
            return patterns;
    return NULL;
}

static const struct pattern *match_module(const char *path)
{
    const struct pattern *match = path ? starting(modules, names_basename(path)) : NULL;

    return match ? match : containing(packages, path);
}

enum owner owners_of_module(const char *path, const char **name)
{
    const struct pattern *match = match_module(path);

    *name = match ? match->name : NULL;
    return match ? match->owner : OWNER_USER;
}

static const struct pattern *match_interface(const struct frame *frame)
{
    const struct pattern *match = frame->file ? NULL : starting(interfaces, frame->function);

    return match && isupper((unsigned char)frame->function[strlen(match->text)]) ? match : NULL;
}

static const struct pattern *match_frame(const struct frame *frame)
{
    if (frame->is_script)
        return containing(packages, frame->file);

    const struct pattern *match = match_module(frame->module);

    if (match && strcmp(match->text, "libgomp") == 0 && starting(offloading, frame->function))
        return starting(offloading, frame->function);
    if (!match)
        match = containing(sources, frame->file);
    return match ? match : starting(scopes, frame->function);
}

/* nvcc gives each kernel a host function of the same name, which calls a stub named after it. */
static bool is_kernel_wrapper(const struct frame *frame, const struct frame *callee)
{
    if (!frame->function || !callee->function || !strstr(callee->function, "device_stub_"))
        return false;

    const char *name = frame->function, *end = name + strcspn(name, "<");

    for (const char *c = name; c < end; c++)
        if (*c == ':')
            name = c + 1;
    return name < end &&
           memmem(callee->function, strlen(callee->function), name, (size_t)(end - name));
}

/* A static library's inner functions have no telling names, but they sit below its public one. */
static void claim_below(struct frame *frames, size_t index, const struct pattern *match)
{
    for (size_t i = index + 1; i-- > 0 && !frames[i].file;) {
        if (frames[i].owner == OWNER_USER) {
            frames[i].owner = match->owner;
            frames[i].owner_name = match->name;
        }
    }
}

void owners_identify(struct frame *frame)
{
    const struct pattern *match = match_frame(frame);

    frame->owner = match ? match->owner : OWNER_USER;
    frame->owner_name = match ? match->name : NULL;
}

void owners_assign(struct frame *frames, size_t depth)
{
    const char *seen[OWNER_LIBRARY + 1] = {NULL};

    for (size_t i = 0; i < depth; i++) {
        struct frame *frame = &frames[i];
        const struct pattern own = {NULL, frame->owner, frame->owner_name};
        const struct pattern *interface = match_interface(frame);

        if (i > 0 && is_kernel_wrapper(frame, frame - 1))
            frame->owner = OWNER_CUDA;
        if (i > 0 && own.owner == OWNER_CUDA)
            claim_below(frames, i - 1, &own);
        /* Only the first: further out, such a name is the user's own wrapper. */
        if (interface && !seen[interface->owner]) {
            claim_below(frames, i, interface);
            seen[interface->owner] = frame->function;
        } else if (interface && strcmp(seen[interface->owner], frame->function) == 0) {
            /* A stripped caller that quotes the function's name, as for an error message. */
            frame->function = frame->owner == OWNER_USER ? NULL : frame->function;
        }
    }
}

bool owners_is_interpreter(const struct frame *frame)
{
    return !frame->is_script && frame->function && strstr(frame->function, "PyEval_EvalFrame");
}
