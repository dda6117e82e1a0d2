/* What kind of work a framework's or a library's kernel does, as far as its name tells. */
#pragma once

enum kernel_role {
    ROLE_OTHER,     /* products, fused work, and all that is not known */
    ROLE_POINTWISE, /* each element by itself */
    ROLE_MASKING,   /* those of them that can apply a mask: a sum or a choice */
    ROLE_REDUCTION,
    ROLE_NORMALIZATION,
    ROLE_NCHW_NORMALIZATION, /* this and the next have a quicker form for NHWC */
    ROLE_NCHW_POOLING,
    ROLE_SOFTMAX,
    ROLE_CAST,         /* a copy into another type */
    ROLE_STRIDED_COPY, /* a copy into another order */
    ROLE_IMAGE_LAYOUT, /* cuDNN's, between NCHW and NHWC */
    ROLE_MANY_TENSORS, /* one element-wise operator on a list of tensors */
    KERNEL_ROLES,
};

/* `name` is demangled, with its template's arguments. */
enum kernel_role kernel_role_of(const char *name);
