/*
 * cuDNN's convolutions and attention. The older interface's descriptors can be asked at each call.
 * A backend's plan does not tell what it was made from, so what is known of each descriptor is
 * handed on as the program builds one from another: tensors, operation, graph, engine, its
 * configuration, plan.
 */
#include "common/trace/numbers.h"
#include "preload/libraries/nvidia_values.h"
#include "preload/libraries/plans.h"

#include <string.h>

static uint8_t number_type_of(int type)
{
    static const uint8_t types[] = {
        [CUDNN_DATA_FLOAT] = NUMBER_FLOAT,  [CUDNN_DATA_DOUBLE] = NUMBER_DOUBLE,
        [CUDNN_DATA_HALF] = NUMBER_HALF,    [CUDNN_DATA_BFLOAT16] = NUMBER_BFLOAT,
        [CUDNN_DATA_INT8] = NUMBER_INT8,    [CUDNN_DATA_UINT8] = NUMBER_INT8,
        [CUDNN_DATA_INT32] = NUMBER_INT32,  [CUDNN_DATA_FP8_E4M3] = NUMBER_FP8,
        [CUDNN_DATA_FP8_E5M2] = NUMBER_FP8,
    };

    return (unsigned)type < sizeof types ? types[type] : NUMBER_OTHER;
}

/* Whether each tensor is a count, channels and then pixels, and they agree with each other. */
static bool is_convolution(const struct product_arguments *product)
{
    const uint64_t *x = product->tensors[TENSOR_X], *w = product->tensors[TENSOR_W],
                   *y = product->tensors[TENSOR_Y];

    if (product->rank < 3 || product->rank > PRODUCT_MAX_RANK)
        return false;
    for (size_t role = 0; role < TENSOR_ROLES; role++)
        for (size_t i = 0; i < PRODUCT_MAX_RANK; i++)
            if (!product->tensors[role][i] != (i >= product->rank))
                return false;
    return x[0] == y[0] && w[0] == y[1] && x[1] % w[1] == 0;
}

/* A filter gives its format before its rank, and a tensor its strides after its sizes. */
static uint8_t read_tensor(const struct library_call *call, unsigned argument,
                           struct product_arguments *product, enum operand_role role)
{
    enum { TENSOR_HELPER, FILTER_HELPER };
    word descriptor = library_word(call, argument);
    int type = 0, rank = 0, sizes[PRODUCT_MAX_RANK], unused[PRODUCT_MAX_RANK];

    if (!descriptor ||
        (role == TENSOR_W ? library_ask(call, FILTER_HELPER, descriptor, PRODUCT_MAX_RANK,
                                        (word)&type, (word)unused, (word)&rank, (word)sizes)
                          : library_ask(call, TENSOR_HELPER, descriptor, PRODUCT_MAX_RANK,
                                        (word)&type, (word)&rank, (word)sizes, (word)unused)) != 0)
        return NUMBER_OTHER;
    for (int i = 0; i < rank && rank <= PRODUCT_MAX_RANK; i++)
        product->tensors[role][i] = (unsigned)sizes[i];
    product->rank = (uint8_t)rank;
    return number_type_of(type);
}

int cudnn_convolve(struct library_call *call)
{
    enum { MATH_HELPER = 2 };
    const struct library_function *function = call->binding->function;
    struct product_arguments product = {(uint8_t)function->kind};
    word convolution = library_word(call, function->convolution);
    int math = CUDNN_DEFAULT_MATH;

    product.input = read_tensor(call, function->x, &product, TENSOR_X);
    read_tensor(call, function->w, &product, TENSOR_W);
    product.output = read_tensor(call, function->y, &product, TENSOR_Y);
    if (!is_convolution(&product) || !convolution ||
        library_ask(call, MATH_HELPER, convolution, (word)&math, 0, 0, 0, 0) != 0)
        return library_forward(call);
    if (math == CUDNN_FMA_MATH)
        product.math = MATH_PEDANTIC;
    else if (product.input == NUMBER_FLOAT)
        product.math = math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION ? MATH_AS_HALF : MATH_AS_TF32;
    return product_run(call, &product);
}

static struct plan_key key_of(word descriptor)
{
    return (struct plan_key){.handle = descriptor};
}

/* A tensor is kept as an X, and a convolution's descriptor as its rank. */
static void set_own(word descriptor, int attribute, size_t count, const void *values)
{
    struct product_arguments own;
    const int64_t *numbers = values;

    plans_find(key_of(descriptor), &own);
    if (attribute == CUDNN_ATTR_TENSOR_DATA_TYPE) {
        own.input = number_type_of(*(const int *)values);
    } else if (attribute == CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS) {
        own.rank = (uint8_t)(*numbers + 2);
    } else if (attribute == CUDNN_ATTR_TENSOR_VECTOR_COUNT) {
        own.alignment = *numbers > 1; /* its sizes do not count its elements */
    } else {
        memset(own.tensors, 0, sizeof own.tensors);
        if (count <= PRODUCT_MAX_RANK)
            memcpy(own.tensors[TENSOR_X], numbers, count * sizeof *numbers);
    }
    plans_keep(key_of(descriptor), &own);
}

/*
 * Kinds that only a single operation has. A product's first factor is kept as X and its result as
 * Y. Attention keeps its queries as X, its values as Y, and any table of their pages as W.
 */
enum { OPERATION_PRODUCT = PRODUCT_KINDS, OPERATION_ATTENTION, OPERATION_ATTENTION_GRADIENT };

/* A role of TENSOR_ROLES stands for the convolution's own descriptor. */
static const struct operand {
    int attribute;
    uint8_t kind, role;
} operands[] = {
    {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, PRODUCT_CONVOLUTION, TENSOR_ROLES},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, PRODUCT_CONVOLUTION, TENSOR_W},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, PRODUCT_CONVOLUTION, TENSOR_X},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, PRODUCT_CONVOLUTION, TENSOR_Y},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, PRODUCT_DATA_GRADIENT, TENSOR_ROLES},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, PRODUCT_DATA_GRADIENT, TENSOR_W},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, PRODUCT_DATA_GRADIENT, TENSOR_X},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, PRODUCT_DATA_GRADIENT, TENSOR_Y},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, PRODUCT_FILTER_GRADIENT, TENSOR_ROLES},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, PRODUCT_FILTER_GRADIENT, TENSOR_W},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, PRODUCT_FILTER_GRADIENT, TENSOR_X},
    {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, PRODUCT_FILTER_GRADIENT, TENSOR_Y},
    {CUDNN_ATTR_OPERATION_MATMUL_ADESC, OPERATION_PRODUCT, TENSOR_X},
    {CUDNN_ATTR_OPERATION_MATMUL_CDESC, OPERATION_PRODUCT, TENSOR_Y},
    {CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, OPERATION_ATTENTION, TENSOR_X},
    {CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, OPERATION_ATTENTION, TENSOR_Y},
    {CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC, OPERATION_ATTENTION, TENSOR_W},
    {CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC, OPERATION_ATTENTION_GRADIENT, TENSOR_X},
    {CUDNN_ATTR_OPERATION_SDPA_BWD_VDESC, OPERATION_ATTENTION_GRADIENT, TENSOR_Y},
};

static void set_operand(word descriptor, const struct operand *operand, word source)
{
    struct product_arguments operation, part;

    plans_find(key_of(descriptor), &operation);
    if (plans_find(key_of(source), &part) && part.alignment)
        part = (struct product_arguments){0};
    operation.kind = operand->kind;
    if (operand->role == TENSOR_ROLES)
        operation.rank = part.rank;
    else
        memcpy(operation.tensors[operand->role], part.tensors[TENSOR_X], sizeof *part.tensors);
    if (operand->role == (operand->kind < PRODUCT_KINDS ? TENSOR_W : TENSOR_X))
        operation.input = part.input;
    if (operand->role == TENSOR_Y)
        operation.output = part.input;
    plans_keep(key_of(descriptor), &operation);
}

/* A tensor is a batch of matrices, whose sizes come last. All zero if the sizes are not known. */
static struct fused_products products_of(const struct product_arguments *operation)
{
    const uint64_t *x = operation->tensors[TENSOR_X], *y = operation->tensors[TENSOR_Y];
    size_t rank = 0;
    uint64_t batch = 1;

    while (rank < PRODUCT_MAX_RANK && x[rank] && y[rank])
        rank++;
    if (rank < 2 || operation->tensors[TENSOR_W][0])
        return (struct fused_products){0};
    for (size_t i = 0; i < rank - 2; i++)
        batch *= operation->kind == OPERATION_PRODUCT ? y[i] : x[i];
    x += rank - 2;
    y += rank - 2;
    if (operation->kind == OPERATION_PRODUCT)
        return (struct fused_products){y[0], y[1], x[1], batch, 1, 2 * batch * y[0] * y[1] * x[1]};
    return product_of_attention((struct attention){
        batch, x[0], y[0], x[1], y[1], operation->kind == OPERATION_ATTENTION_GRADIENT});
}

static bool fuse(struct product_arguments *graph, const struct product_arguments *operation)
{
    struct fused_products before = graph->fused, added = products_of(operation);

    if (added.m * added.n > before.m * before.n)
        graph->fused = added;
    if (!graph->input || number_bits(operation->input) < number_bits(graph->input))
        graph->input = graph->output = operation->input; /* a wider factor is converted to it */
    graph->fused.count = before.count + added.count;
    graph->fused.operations = before.operations + added.operations;
    return added.count;
}

/* A graph is known by its one convolution, or its matrix products. Its other work is small. */
static void set_operations(word graph, const word *operations, size_t count)
{
    struct product_arguments operation, convolution, fused = {PRODUCT_FUSED};
    size_t convolutions = 0;
    bool is_known = true;

    for (size_t i = 0; i < count; i++) {
        if (!plans_find(key_of(operations[i]), &operation))
            continue;
        if (operation.kind >= PRODUCT_KINDS) {
            is_known &= fuse(&fused, &operation);
        } else {
            convolution = operation;
            convolutions++;
        }
    }
    if (is_known && convolutions == 1 && !fused.fused.count && is_convolution(&convolution))
        plans_keep(key_of(graph), &convolution);
    else if (is_known && !convolutions && fused.fused.count)
        plans_keep(key_of(graph), &fused);
    else
        plans_forget(key_of(graph));
}

static void hand_on(word from, word to)
{
    struct product_arguments product;

    if (plans_find(key_of(from), &product))
        plans_keep(key_of(to), &product);
    else
        plans_forget(key_of(to));
}

/* As a set of bits, or -1. This is how cuDNN's own front end asks. */
static int64_t notes_of(const struct library_call *call, word configuration)
{
    enum { CREATE, GET, DESTROY };
    int notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    int64_t count = 0, set = -1;
    word engine = 0;

    if (library_ask(call, CREATE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, (word)&engine, 0, 0, 0, 0) != 0)
        return set;
    if (library_ask(call, GET, configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                    CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, (word)&count, (word)&engine) == 0 &&
        library_ask(call, GET, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                    CUDNN_NUMERICAL_NOTE_TYPE_COUNT, (word)&count, (word)notes) == 0) {
        set = 0;
        for (int64_t i = 0; i < count && i < CUDNN_NUMERICAL_NOTE_TYPE_COUNT; i++)
            set |= INT64_C(1) << (notes[i] & 31);
    }
    library_ask(call, DESTROY, engine, 0, 0, 0, 0, 0);
    return set;
}

static void set_configuration(const struct library_call *call, word plan, word configuration)
{
    struct product_arguments product;

    if (!plans_find(key_of(configuration), &product) || product.kind == PRODUCT_FUSED) {
        hand_on(configuration, plan);
        return;
    }

    int64_t notes = notes_of(call, configuration);

    if (notes < 0)
        product.math = MATH_UNKNOWN;
    else if (!(notes & 1 << CUDNN_NUMERICAL_NOTE_TENSOR_CORE))
        product.math = MATH_NO_TENSOR_CORES;
    else if (product.input == NUMBER_FLOAT)
        product.math =
            notes & 1 << CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ? MATH_AS_HALF : MATH_AS_TF32;
    plans_keep(key_of(plan), &product);
}

static void note_attribute(const struct library_call *call, int attribute)
{
    word descriptor = library_word(call, 1), count = library_word(call, 4);
    const word *values = library_pointer(call, 5);

    switch (count && values ? attribute : 0) {
    case 0:
        break;
    case CUDNN_ATTR_TENSOR_DATA_TYPE:
    case CUDNN_ATTR_TENSOR_DIMENSIONS:
    case CUDNN_ATTR_TENSOR_VECTOR_COUNT:
    case CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS:
        set_own(descriptor, attribute, count, values);
        break;
    case CUDNN_ATTR_OPERATIONGRAPH_OPS:
        set_operations(descriptor, values, count);
        break;
    case CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH:
    case CUDNN_ATTR_ENGINE_OPERATION_GRAPH:
    case CUDNN_ATTR_ENGINECFG_ENGINE:
        hand_on(*values, descriptor);
        break;
    case CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG:
        set_configuration(call, descriptor, *values);
        break;
    default:
        for (size_t i = 0; i < sizeof operands / sizeof *operands; i++)
            if (operands[i].attribute == attribute)
                set_operand(descriptor, &operands[i], *values);
    }
}

int cudnn_set_attribute(struct library_call *call)
{
    int result = library_forward(call);

    if (result == 0)
        note_attribute(call, library_int(call, 2));
    return result;
}

/* The program passes descriptors for the library to fill. */
int cudnn_get_attribute(struct library_call *call)
{
    int result = library_forward(call), attribute = library_int(call, 2);
    const int64_t *filled = library_pointer(call, 5);
    const word *targets = library_pointer(call, 6);

    if (result != 0 || !targets ||
        (attribute != CUDNN_ATTR_ENGINEHEUR_RESULTS && attribute != CUDNN_ATTR_ENGINECFG_ENGINE))
        return result;
    for (int64_t i = 0; i < (int64_t)library_word(call, 4) && (!filled || i < *filled); i++)
        hand_on(library_word(call, 1), targets[i]);
    return result;
}

/* First, since another thread may get the address as soon as it is released. */
int cudnn_destroy(struct library_call *call)
{
    plans_forget(key_of(library_word(call, 1)));
    return library_forward(call);
}

int cudnn_execute(struct library_call *call)
{
    struct product_arguments product;

    return plans_find(key_of(library_word(call, 2)), &product) &&
                   (product.kind == PRODUCT_FUSED || is_convolution(&product))
               ? product_run(call, &product)
               : library_forward(call);
}
