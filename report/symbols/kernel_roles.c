#include "report/symbols/kernel_roles.h"

#include "report/util/arena.h"

#include <fnmatch.h>

/* The first that matches decides. */
static const struct {
    const char *pattern;
    enum kernel_role role;
} roles[] = {
    {"*nchwToNhwc*", ROLE_IMAGE_LAYOUT},
    {"*nhwcToNchw*", ROLE_IMAGE_LAYOUT},
    {"*cudnn*tensorTransformGeneric*", ROLE_IMAGE_LAYOUT},
    {"*multi_tensor_apply_kernel<*Fused*", ROLE_OTHER},
    {"*at::native::*multi_tensor_apply_kernel<*", ROLE_MANY_TENSORS},
    {"*[Ss]oft[Mm]ax*", ROLE_SOFTMAX},
    {"*at::native::*float16_copy_kernel*", ROLE_CAST},
    {"*at::native::*direct_copy_kernel*LoadWithCast*", ROLE_CAST},
    {"*at::native::*direct_copy_kernel*", ROLE_STRIDED_COPY},
    {"*at::native::*elementwise_kernel*CUDAFunctor_add<*", ROLE_MASKING},
    {"*at::native::*elementwise_kernel*masked_fill_kernel*", ROLE_MASKING},
    {"*at::native::*elementwise_kernel*where_kernel*", ROLE_MASKING},
    {"*at::native::*elementwise_kernel*", ROLE_POINTWISE},
    {"*at::native::*fused_dropout_kernel*", ROLE_POINTWISE},
    {"*at::native::*CatArrayBatchedCopy*", ROLE_POINTWISE},
    {"*at::native::reduce_kernel<*", ROLE_REDUCTION},
    {"*at::native::*layer_norm*", ROLE_NORMALIZATION},
    {"*at::native::*GammaBetaBackward*", ROLE_NORMALIZATION},
    {"*at::native::batch_norm*channels_last*", ROLE_NORMALIZATION},
    {"*at::native::batch_norm*", ROLE_NCHW_NORMALIZATION},
    {"*cudnn::batchnorm_*nhwc*", ROLE_NORMALIZATION},
    {"*cudnn::bn_*1C11*", ROLE_NCHW_NORMALIZATION},
    {"*at::native::*max_pool_backward_nchw*", ROLE_NCHW_POOLING},
    {"*nll_loss_*ward*", ROLE_REDUCTION},
    {"cupy_*__*", ROLE_POINTWISE},
};

enum kernel_role kernel_role_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (fnmatch(roles[i].pattern, name, 0) == 0)
            return roles[i].role;
    return ROLE_OTHER;
}
