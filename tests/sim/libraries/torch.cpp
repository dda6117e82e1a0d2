/*
 * Two of PyTorch's attention operators, with the start of their real signatures. Built with -DCUDA
 * it is the half of PyTorch that calls them, and otherwise the half that has them.
 */
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

namespace at
{
struct Tensor {
    const std::vector<int64_t> *sizes;
};

struct Result {
    std::string text;
};

using Optional = std::optional<Tensor>;

namespace _ops
{
struct _flash_attention_forward {
    static Result call(const Tensor &q, const Tensor &k, const Tensor &v, double dropout);
};

struct _efficient_attention_backward {
    static Result call(const Tensor &gradient, const Tensor &q, const Tensor &k, const Tensor &v,
                       const Optional &bias, const Tensor &out, const Optional &offsets,
                       double dropout, std::optional<double> scale, std::optional<int64_t> splits,
                       bool is_last);
};
} // namespace _ops
} // namespace at

using namespace at;
using namespace at::_ops;

extern "C" int library_launch(const char *kernel, void *stream);

#ifdef CUDA
extern "C" int cuInit(int), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *),
    cuCtxSynchronize();

extern "C" int run()
{
    const std::vector<int64_t> queries{2, 100, 8, 64}, keys{2, 300, 4, 64}, values{2, 300, 4, 32},
        ragged{200, 8, 64};
    const Tensor q{&queries}, k{&keys}, v{&values}, r{&ragged};
    void *context;

    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context))
        return 1;
    puts(_flash_attention_forward::call(q, k, v, 0.25).text.c_str());
    puts(_flash_attention_forward::call(r, r, r, 0.5).text.c_str());
    for (const Optional &offsets : {Optional(), Optional(q)})
        puts(_efficient_attention_backward::call(r, q, k, v, q, r, offsets, 0.75, 1.5, 7, true)
                 .text.c_str());
    library_launch("other", nullptr);
    try {
        _flash_attention_forward::call(q, k, v, -1);
    } catch (const char *why) {
        puts(why);
    }
    return library_launch("other", nullptr) || cuCtxSynchronize();
}
#else
Result _flash_attention_forward::call(const Tensor &, const Tensor &, const Tensor &,
                                      double dropout)
{
    if (dropout < 0)
        throw "refused";
    library_launch("attend", nullptr);
    return {std::to_string(dropout)};
}

Result _efficient_attention_backward::call(const Tensor &, const Tensor &, const Tensor &,
                                           const Tensor &, const Optional &, const Tensor &,
                                           const Optional &, double dropout,
                                           std::optional<double> scale,
                                           std::optional<int64_t> splits, bool is_last)
{
    library_launch("attend", nullptr);
    return {std::to_string(dropout + 10 * *scale) + " " + std::to_string(*splits + is_last)};
}

extern "C" int aoti_torch_get_dim(const Tensor *tensor, int64_t *rank)
{
    *rank = (int64_t)tensor->sizes->size();
    return 0;
}

extern "C" int aoti_torch_get_sizes(const Tensor *tensor, const int64_t **sizes)
{
    *sizes = tensor->sizes->data();
    return 0;
}

extern "C" int aoti_torch_get_dtype(const Tensor *, int32_t *type)
{
    *type = 15;
    return 0;
}
#endif
