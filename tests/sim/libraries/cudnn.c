#include "tests/sim/libraries/libraries.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BAD_PARAM = 2000 };

struct dnn_descriptor {
    bool uses_tensor_cores;
};

int cudnnGetTensorNdDescriptor(const struct dnn_tensor *tensor, int room, int *type, int *rank,
                               int *sizes, int *strides)
{
    if (room < 4)
        return BAD_PARAM;
    *type = tensor->type;
    *rank = 4;
    memcpy(sizes, tensor->sizes, sizeof tensor->sizes);
    *strides = 0;
    return 0;
}

int cudnnGetFilterNdDescriptor(const struct dnn_tensor *filter, int room, int *type, int *format,
                               int *rank, int *sizes)
{
    return cudnnGetTensorNdDescriptor(filter, room, type, rank, sizes, format);
}

int cudnnGetConvolutionMathType(const int *convolution, int *math)
{
    *math = *convolution;
    return 0;
}

int cudnnConvolutionBackwardData(void *handle, const void *alpha, const struct dnn_tensor *w,
                                 const void *w_data, const struct dnn_tensor *y, const void *y_data,
                                 const int *convolution, int algorithm, void *space,
                                 uint64_t space_size, const void *beta, const struct dnn_tensor *x,
                                 void *x_data)
{
    printf("%p %p %p %p %d %p %lu %p %p\n", handle, alpha, w_data, y_data, algorithm, space,
           space_size, beta, x_data);
    return w && y && x && convolution ? library_launch("convolve", NULL) : BAD_PARAM;
}

int cudnnBackendCreateDescriptor(int type, void **descriptor)
{
    (void)type;
    *descriptor = calloc(1, sizeof(struct dnn_descriptor));
    return 0;
}

int cudnnBackendDestroyDescriptor(void *descriptor)
{
    free(descriptor);
    return 0;
}

int cudnnBackendSetAttribute(void *descriptor, int attribute, int type, int64_t count,
                             const void *values)
{
    (void)attribute, (void)type;
    return descriptor && count && values ? 0 : BAD_PARAM;
}

int cudnnBackendGetAttribute(void *descriptor, int attribute, int type, int64_t room,
                             int64_t *count, void *values)
{
    const struct dnn_descriptor *own = descriptor;
    struct dnn_descriptor **targets = values;

    if (attribute == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE && type == CUDNN_TYPE_NUMERICAL_NOTE) {
        *count = own->uses_tensor_cores;
        *(int *)values = CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    } else if (attribute == CUDNN_ATTR_ENGINECFG_ENGINE && type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        *count = 1;
        *targets[0] = *own;
    } else if (attribute == CUDNN_ATTR_ENGINEHEUR_RESULTS && room >= 2) {
        *count = 2;
        targets[0]->uses_tensor_cores = true;
    } else {
        return BAD_PARAM;
    }
    return 0;
}

int cudnnBackendExecute(void *handle, void *plan, void *addresses)
{
    (void)handle, (void)addresses;
    return plan ? library_launch("transpose", NULL) || library_launch("convolve", NULL) : BAD_PARAM;
}
