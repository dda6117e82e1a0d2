#include "report/symbols/owners.h"

#include "report/symbols/names.h"
#include "report/symbols/xla.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct pattern {
    const char *text;
    enum owner owner;
    const char *name;
};

/* Whole names of files, without version or ending, as fnmatch's extended patterns. */
static const struct pattern modules[] = {
    {"lib@(cuda|cudart|cudadebugger|cupti|cuprof|nvJitLink|nvvm)", OWNER_CUDA},
    {"lib@(nvidia-*|nvrtc?(-builtins)|nvperf_@(host|target)|pcsamplingutil)", OWNER_CUDA},
    {"libToolsInjection*", OWNER_CUDA},
    {"libcudafor*([0-9_])?(blas|wrap*)", OWNER_CUDA},
    {"libcublas?(Lt|Mp|mp)", OWNER_LIBRARY, "cuBLAS"},
    {"libcudnn?(_@(adv|cnn|ops)?(_infer|_train)|_graph|_heuristic|_engines_*)", OWNER_LIBRARY,
     "cuDNN"},
    {"libcufft?(w|Mp)", OWNER_LIBRARY, "cuFFT"},
    {"libcurand", OWNER_LIBRARY, "cuRAND"},
    {"libcusolver?(Mg|Mp)", OWNER_LIBRARY, "cuSOLVER"},
    {"libcusparse?(Lt)", OWNER_LIBRARY, "cuSPARSE"},
    {"libcutensor?(Mg|Mp|net)", OWNER_LIBRARY, "cuTENSOR"},
    {"libcufile?(_rdma)", OWNER_LIBRARY, "cuFile"},
    {"libnccl?(-@(net|tuner|profiler|ofi)*)", OWNER_LIBRARY, "NCCL"},
    {"@(libnvshmem?(_host)|nvshmem_@(bootstrap|transport)_*)", OWNER_LIBRARY, "NVSHMEM"},
    {"libnpp@(c|s|i?(al|cc|com|dei|f|g|m|st|su|tc))", OWNER_LIBRARY, "NPP"},
    {"libnvjpeg?(2k)", OWNER_LIBRARY, "nvJPEG"},
    {"libnvinfer?(_@(plugin|vc_plugin|lean|dispatch|builder_resource*))", OWNER_LIBRARY,
     "TensorRT"},
    {"libmpi?(ch?(cxx|f90|fort)|cxx|fort|_abi|_cxx|_mpifh|_usempi*)", OWNER_LIBRARY, "MPI"},
    {"libmpi?(cxx|fort|ch)_@(cray|gnu|intel|nvidia|aocc|amd|ibm|gtl|mt)?(_*)", OWNER_LIBRARY,
     "MPI"},
    {"lib@(open-pal|open-rte|pmix|fabric)", OWNER_LIBRARY, "MPI"},
    {"@(mca_*_*|libmca_common_*)", OWNER_LIBRARY, "MPI"},
    {"libuc[mpst]?(_@(cuda?(_gdrcopy)|ib?(_*)|rdmacm|cma|knem|xpmem|rocm|fuse|signal))",
     OWNER_LIBRARY, "UCX"},
    {"libtorch?(_@(cpu|cuda?(_linalg|_cu|_cpp)|python|global_deps|nvshmem))", OWNER_FRAMEWORK,
     "PyTorch"},
    {"libc10?(_cuda)", OWNER_FRAMEWORK, "PyTorch"},
    {"__triton_launcher", OWNER_FRAMEWORK, "Triton"},
    {"xla_cuda_plugin", OWNER_FRAMEWORK, "JAX"},
    {"libtensorflow?(_cc|_framework)", OWNER_FRAMEWORK, "TensorFlow"},
    {"libacc@(host|device|devaux|cuda|notify|stub|api|g|n|nc)*([0-9])?(mp)", OWNER_FRAMEWORK,
     "OpenACC"},
    {"lib@(nvomp|omptarget)", OWNER_FRAMEWORK, "OpenMP"},
    {"librmm", OWNER_FRAMEWORK, "RMM"},
    {"libkokkos?(core|containers|algorithms|simd|kernels)", OWNER_TEMPLATES},
    {"libgomp", OWNER_SYSTEM},
    {"lib@(c|m|mvec|dl|rt|pthread|stdc++|c++?(abi)|gcc_s|gfortran|omp|gomp-plugin-*)",
     OWNER_SYSTEM},
    {"lib@(z|ffi|asan|tsan|unwind?(-x86_64|-aarch64))", OWNER_SYSTEM},
    {"@(linux-vdso|ld-linux?(-*)|ld)", OWNER_SYSTEM},
    {"?(lib)python?(3)", OWNER_SYSTEM},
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
    {".cudafe1.stub.c", OWNER_CUDA},
    {"/include/cuda_runtime", OWNER_CUDA},
    {"/include/crt/", OWNER_CUDA},
    {"/include/nvtx3/", OWNER_CUDA},
    {"/include/cccl/", OWNER_TEMPLATES},
    {"/include/thrust/", OWNER_TEMPLATES},
    {"/include/cub/", OWNER_TEMPLATES},
    {"/include/cuda/std/", OWNER_TEMPLATES},
    {"/include/cuda/__", OWNER_TEMPLATES},
    {"/Kokkos_", OWNER_TEMPLATES},
    {"/include/c++/", OWNER_SYSTEM},
    {"/usr/include/", OWNER_SYSTEM},
    {NULL},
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

/*
 * TORCHINDUCTOR_CACHE_DIR may be anywhere. A file there is named "c" and 51 digits of base 32, in a
 * folder named after the first two of those.
 */
static bool is_inductors(const char *path)
{
    enum { DIGITS = 51 };
    const char *name = names_basename(path);

    return name - path >= 3 && name[0] == 'c' &&
           strspn(name + 1, "abcdefghijklmnopqrstuvwxyz234567") == DIGITS &&
           name[1 + DIGITS] == '.' && strncmp(name - 3, name + 1, 2) == 0;
}

/* Triton builds its helpers in a folder of its cache, named by a digest in base 16, 32 or 64. */
static bool is_tritons(const char *path)
{
    enum { SHORTEST_DIGEST = 43 };
    const char *name = names_basename(path), *folder = name > path ? name - 1 : name;

    while (folder > path && folder[-1] != '/')
        folder--;
    return name - folder > SHORTEST_DIGEST && fnmatch("cuda_utils.*so", name, 0) == 0;
}

static const struct pattern *match_package(const char *path)
{
    static const struct pattern inductor = {"", OWNER_FRAMEWORK, "PyTorch"},
                                triton = {"", OWNER_FRAMEWORK, "Triton"};

    if (!path)
        return NULL;
    return is_inductors(path) ? &inductor : is_tritons(path) ? &triton : containing(packages, path);
}

/* Cuts off the ending, and a version as in libc-2.28.so or a wheel's hash as in libgomp-a34b3233.
 */
static void keep_stem(char *name)
{
    enum { HASH_DIGITS = 8 };

    name[strcspn(name, ".")] = '\0';
    for (char *dash; (dash = strrchr(name, '-')); *dash = '\0') {
        size_t length = strlen(dash + 1);

        if (strspn(dash + 1, length == HASH_DIGITS ? "0123456789abcdef" : "0123456789") != length)
            return;
    }
}

static const struct pattern *match_module(const char *path)
{
    char stem[NAME_MAX + 1];

    if (!path)
        return NULL;
    snprintf(stem, sizeof stem, "%s", names_basename(path));
    keep_stem(stem);
    for (const struct pattern *pattern = modules; pattern->text; pattern++)
        if (fnmatch(pattern->text, stem, FNM_EXTMATCH) == 0)
            return pattern;
    return match_package(path);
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
        return match_package(frame->file);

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

static bool is_from_text(const struct frame *frame)
{
    return frame->is_script && frame->file &&
           strncmp(frame->file, "<string>", strlen("<string>")) == 0;
}

/* Under `python -c`, the user's functions are in "<string>" too, and libraries call them back. */
static bool is_program_text(const struct frame *frames, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (frames[i].is_script && frames[i].owner == OWNER_USER && !is_from_text(&frames[i]))
            return false;
    return depth && is_from_text(&frames[depth - 1]);
}

/* Whether this frame's module is also further out, as the user's own code. */
static bool is_called_back(const struct frame *frames, size_t depth, size_t index)
{
    for (size_t i = index + 1; i < depth; i++)
        if (frames[i].owner == OWNER_USER && frames[i].module == frames[index].module)
            return true;
    return false;
}

/* Python's own modules need libraries such as libcrypto. The user's are called through an FFI. */
static bool is_needed_by(const struct frame *frame, const struct frame *caller)
{
    const char *name = frame->module ? names_basename(frame->module) : "";
    const char *callers = caller->module ? caller->module : "";
    bool is_pythons = caller->owner == OWNER_SYSTEM && strstr(callers, "python") &&
                      !strstr(names_basename(callers), "ffi") && !strstr(callers, "_ctypes") &&
                      !(caller->function && strstr(caller->function, "ffi_"));

    if (frame->file || !strstr(name, ".so"))
        return false;
    return caller->owner == OWNER_LIBRARY || caller->owner == OWNER_CUDA ||
           (is_pythons && strncmp(name, "lib", strlen("lib")) == 0) ||
           frame->module == caller->module;
}

/*
 * Some code has no telling name, and belongs to its caller: what a package made with exec, and a
 * shared library with no lines that another library needs, as MPI needs hwloc.
 */
static void claim_dependents(struct frame *frames, size_t depth)
{
    bool is_program = is_program_text(frames, depth);

    for (size_t i = depth; i-- > 1;) {
        const struct frame *caller = &frames[i];
        struct frame *frame = &frames[i - 1];
        bool is_made = is_from_text(frame) && caller->is_script &&
                       (!is_program || (caller->file && strstr(caller->file, "/torch/_inductor/")));
        bool is_needed = caller->owner != OWNER_USER && is_needed_by(frame, caller) &&
                         !is_called_back(frames, depth, i - 1);

        if (frame->owner == OWNER_USER && (is_made || is_needed)) {
            frame->owner = caller->owner;
            frame->owner_name = caller->owner_name;
        }
    }
}

/* cuprof stands around some of a framework's own functions, and their time is not CUDA's. */
static void claim_hooks(struct frame *frames, size_t depth)
{
    for (size_t i = 1; i < depth; i++) {
        if (frames[i - 1].owner == OWNER_FRAMEWORK && frames[i].owner == OWNER_CUDA &&
            frames[i].module && strstr(names_basename(frames[i].module), "libcuprof")) {
            frames[i].owner = OWNER_FRAMEWORK;
            frames[i].owner_name = frames[i - 1].owner_name;
        }
    }
}

void owners_identify(struct frame *frame)
{
    const struct pattern *match = match_frame(frame);

    frame->owner = match ? match->owner : OWNER_USER;
    frame->owner_name = match ? match->name : NULL;
}

/* The time that a package takes to import is set-up, whoever wrote it. */
static void claim_mine(struct frame *frames, size_t depth)
{
    const char *module = NULL;

    for (size_t i = depth; i-- > 0;) {
        struct frame *frame = &frames[i];

        if (owners_is_import(frame))
            return;
        if (frame->is_mine) {
            frame->owner = OWNER_USER;
            module = frame->module;
        } else if (module && frame->module == module && frame->owner == OWNER_LIBRARY) {
            /* What it took from others' headers is no longer a library at work for itself. */
            frame->owner = OWNER_SYSTEM;
        }
    }
}

void owners_assign(struct frame *frames, size_t depth)
{
    const char *seen[OWNER_LIBRARY + 1] = {NULL};

    claim_hooks(frames, depth);
    claim_dependents(frames, depth);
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
    claim_mine(frames, depth);
}

bool owners_is_from_headers(const struct frame *frame)
{
    const struct pattern *scope = starting(scopes, frame->function);

    return containing(sources, frame->file) || (scope && scope->owner != OWNER_FRAMEWORK);
}

struct package_name owners_package_of(const struct frame *frame)
{
    static const char root[] = "-packages/";
    const char *start = frame->is_script && frame->file ? strstr(frame->file, root) : NULL;

    if (!start)
        return (struct package_name){0};
    start += strlen(root);
    return (struct package_name){start, strcspn(start, "/.")};
}

const char *owners_tuner(const struct frame *frame)
{
    /* These files also launch the chosen kernel at every step, so the function must match too. */
    static const struct {
        const char *file, *function, *name;
    } tuners[] = {
        {"/torch/_inductor/", "autotune_to_one_config", "torch.compile"},
        {"/torch/_inductor/", "coordinate_descent_tuning", "torch.compile"},
        {"/torch/_inductor/", "benchmark", "torch.compile"},
        {"/triton/runtime/autotuner.py", "bench", "Triton"},
    };

    for (size_t i = 0; frame->is_script && frame->file && frame->function && i < COUNT_OF(tuners);
         i++)
        if (strstr(frame->file, tuners[i].file) && strstr(frame->function, tuners[i].function))
            return tuners[i].name;
    return xla_is_tuner(frame->function) ? "XLA" : NULL;
}

bool owners_is_import(const struct frame *frame)
{
    return frame->is_script && frame->file && strstr(frame->file, "importlib._bootstrap");
}

bool owners_is_interpreter(const struct frame *frame)
{
    return !frame->is_script && frame->function && strstr(frame->function, "PyEval_EvalFrame");
}
