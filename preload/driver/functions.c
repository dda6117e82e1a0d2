#include "preload/driver/functions.h"

#include "preload/driver/driver.h"

const char *functions_symbol(void *handle, bool *is_function)
{
    const char *symbol = NULL;

    *is_function = !driver.kernel_name || driver.kernel_name(&symbol, handle) != CUDA_SUCCESS;
    if (*is_function &&
        (!driver.function_name || driver.function_name(&symbol, handle) != CUDA_SUCCESS))
        return NULL;
    return symbol;
}

static void visit_packed(void **extra, argument_visitor visit, void *context)
{
    const char *buffer = NULL;
    const size_t *size = NULL;

    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
    }
    if (buffer && size)
        visit(context, 0, buffer, *size);
}

bool functions_visit_arguments(void *handle, void **parameters, void **extra,
                               argument_visitor visit, void *context)
{
    size_t offset, size;

    if (!parameters) {
        if (extra)
            visit_packed(extra, visit, context);
        return true;
    }
    if (!driver.function_parameter || !driver.kernel_parameter)
        return false;

    /* Each query refuses the other's kind of handle. */
    __typeof__(driver.function_parameter) describe =
        driver.function_parameter(handle, 0, &offset, &size) == CUDA_SUCCESS
            ? driver.function_parameter
            : driver.kernel_parameter;

    for (size_t i = 0; describe(handle, i, &offset, &size) == CUDA_SUCCESS; i++)
        visit(context, offset, parameters[i], size);
    return true;
}
