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
    {"*at::native::*elementwise_kernel*", ROLE_POINTWISE},
    {"*at::native::*fused_dropout_kernel*", ROLE_POINTWISE},
    {"*at::native::*CatArrayBatchedCopy*", ROLE_POINTWISE},
    {"*at::native::reduce_kernel<*", ROLE_REDUCTION},
    {"*at::native::*layer_norm*", ROLE_REDUCTION},
    {"*at::native::*GammaBetaBackward*", ROLE_REDUCTION},
    {"*at::native::batch_norm*", ROLE_REDUCTION},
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
