/* cuFFT's plans and their executions. */
#include "preload/libraries/nvidia_values.h"
#include "preload/libraries/plans.h"

enum { MAX_RANK = 3 };

static struct plan_key key_of(const struct library_call *call, int handle)
{
    return (struct plan_key){call->binding->library, (unsigned)handle};
}

static void read_types(const struct library_call *call, struct product_arguments *product)
{
    const struct library_function *function = call->binding->function;
    int type = library_int(call, function->type);

    if (function->output_type) {
        product->input = (uint8_t)product_number_type(type);
        product->output = (uint8_t)product_number_type(library_int(call, function->output_type));
        return;
    }

    bool is_double = type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D;
    uint8_t real = is_double ? NUMBER_DOUBLE : NUMBER_FLOAT;
    uint8_t pair = is_double ? NUMBER_COMPLEX_DOUBLE : NUMBER_COMPLEX_FLOAT;

    product->input = type == CUFFT_R2C || type == CUFFT_D2Z ? real : pair;
    product->output = type == CUFFT_C2R || type == CUFFT_Z2D ? real : pair;
}

static uint64_t size_at(const struct library_call *call, unsigned index)
{
    const struct library_function *function = call->binding->function;

    if (!function->rank)
        return (unsigned)library_int(call, 2 + index);

    const void *sizes = library_pointer(call, function->rank + 1U);

    return function->flags & HAS_WIDE_SIZES ? (uint64_t)((const long long *)sizes)[index]
                                            : (unsigned)((const int *)sizes)[index];
}

/* The arguments are read only once the library has accepted them. */
int cufft_plan(struct library_call *call)
{
    const struct library_function *function = call->binding->function;
    int rank = function->rank ? library_int(call, function->rank) : function->type - 2;
    int result = library_forward(call);

    if (result != 0 || rank < 1 || rank > MAX_RANK)
        return result;

    struct product_arguments product = {PRODUCT_TRANSFORM, .rank = (uint8_t)rank};
    word batch = function->batch ? library_word(call, function->batch) : 1;

    for (unsigned i = 0; i < product.rank; i++)
        product.transform.sizes[i] = size_at(call, i);
    product.transform.batch = function->flags & HAS_WIDE_SIZES ? batch : (uint32_t)batch;
    read_types(call, &product);
    plans_keep(key_of(call, function->flags & MAKES_HANDLE ? *(int *)library_pointer(call, 1)
                                                           : library_int(call, 1)),
               &product);
    return result;
}

/* First, since another thread may get the handle as soon as it is released. */
int cufft_destroy(struct library_call *call)
{
    plans_forget(key_of(call, library_int(call, 1)));
    return library_forward(call);
}

int cufft_execute(struct library_call *call)
{
    struct product_arguments product;

    return plans_find(key_of(call, library_int(call, 1)), &product) ? product_run(call, &product)
                                                                    : library_forward(call);
}
