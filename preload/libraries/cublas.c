/* The matrix products of cuBLAS and cuBLASLt. */
#include "common/trace/numbers.h"
#include "common/util/heat.h"
#include "preload/libraries/nvidia_values.h"
#include "preload/libraries/product.h"

enum { BEST_ALIGNMENT = 16 };

/* `bits` is every address and distance between columns, joined by or. */
static uint8_t alignment_of(uint64_t bits)
{
    return (uint8_t)(1U << __builtin_ctzll(bits | BEST_ALIGNMENT));
}

static char letter_of(int operation)
{
    return operation == CUBLAS_OP_N ? 'N' : operation == CUBLAS_OP_T ? 'T' : 'C';
}

/* A handle's mode decides where the compute type leaves it open. */
static enum product_math math_of(enum number_type input, int compute, int mode)
{
    enum { PLAIN_MODES = 3 };
    enum number_type part = number_part(input);

    if ((mode & PLAIN_MODES) == CUBLAS_PEDANTIC_MATH || compute == CUBLAS_COMPUTE_16F_PEDANTIC ||
        compute == CUBLAS_COMPUTE_32F_PEDANTIC || compute == CUBLAS_COMPUTE_64F_PEDANTIC ||
        compute == CUBLAS_COMPUTE_32I_PEDANTIC)
        return MATH_PEDANTIC;
    if (compute == CUBLAS_COMPUTE_32F_EMULATED_16BFX9 ||
        compute == CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT ||
        (part == NUMBER_DOUBLE && (mode & CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH)) ||
        (part == NUMBER_FLOAT && (mode & CUBLAS_FP32_EMULATED_BF16X9_MATH)))
        return MATH_EMULATED;
    if (part != NUMBER_FLOAT)
        return compute == CUBLAS_COMPUTE_16F || compute == CUDA_R_16F ? MATH_HALF_SUMS : MATH_USUAL;
    if (compute == CUBLAS_COMPUTE_32F_FAST_16BF)
        return MATH_AS_BFLOAT;
    if (compute == CUBLAS_COMPUTE_32F_FAST_16F || (mode & PLAIN_MODES) == CUBLAS_TENSOR_OP_MATH)
        return MATH_AS_HALF;
    return compute == CUBLAS_COMPUTE_32F_FAST_TF32 ||
                   (mode & PLAIN_MODES) == CUBLAS_TF32_TENSOR_OP_MATH
               ? MATH_AS_TF32
               : MATH_USUAL;
}

/* All forms of gemm have their arguments in one order, and differ in which they have. */
struct gemm_reader {
    const word *next;
    const struct library_function *function;
    uint64_t places; /* for alignment_of */
};

static uint64_t read_size(struct gemm_reader *reader)
{
    word size = *reader->next++;

    return reader->function->flags & HAS_WIDE_SIZES ? size : (uint32_t)size;
}

/* The addresses in an array of pointers are on the GPU, out of sight. */
static uint8_t read_matrix(struct gemm_reader *reader)
{
    unsigned flags = reader->function->flags;
    word address = *reader->next++;
    enum number_type type =
        flags & HAS_TYPES ? product_number_type((int)*reader->next++) : reader->function->elements;
    uint64_t distances = read_size(reader);

    if (flags & HAS_STRIDES)
        distances |= *reader->next++;
    reader->places |= (flags & HAS_POINTERS ? 0 : address) | distances * number_bits(type) / 8;
    return (uint8_t)type;
}

HOT int cublas_gemm(struct library_call *call)
{
    const struct library_function *function = call->binding->function;
    struct gemm_reader reader = {&call->words[3], function};
    struct product_arguments product = {
        PRODUCT_MATRICES,
        .transposes = {letter_of(library_int(call, 2)), letter_of(library_int(call, 3))}};
    int mode = CUBLAS_DEFAULT_MATH;

    product.matrices.m = read_size(&reader);
    product.matrices.n = read_size(&reader);
    product.matrices.k = read_size(&reader);
    reader.next++; /* alpha */
    product.input = read_matrix(&reader);
    read_matrix(&reader);
    reader.next++; /* beta */
    product.output = read_matrix(&reader);
    product.matrices.batch =
        function->flags & (HAS_POINTERS | HAS_STRIDES) ? read_size(&reader) : 1;
    product.alignment = alignment_of(reader.places);

    int compute = function->flags & HAS_COMPUTE       ? (int)*reader.next
                  : function->elements == NUMBER_HALF ? CUBLAS_COMPUTE_16F
                                                      : CUBLAS_COMPUTE_32F;

    if (!library_word(call, 1) ||
        library_ask(call, 0, library_word(call, 1), (word)&mode, 0, 0, 0, 0) != 0)
        return library_forward(call);
    product.math = (uint8_t)math_of(product.input, compute, mode);
    return product_run(call, &product);
}

struct matmul_reader {
    const struct library_call *call;
    bool has_failed;
};

/* The library insists on an attribute's own size. Both processors put the low bytes first. */
static uint64_t attribute_of(struct matmul_reader *reader, unsigned argument, word attribute,
                             size_t size)
{
    enum { OPERATION = 2 };
    word descriptor = library_word(reader->call, argument);
    uint64_t value = 0;
    size_t written;

    reader->has_failed |=
        !descriptor || library_ask(reader->call, argument != OPERATION, descriptor, attribute,
                                   (word)&value, size, (word)&written, 0) != 0;
    return value;
}

/* A matrix's address comes just before its layout. */
static uint64_t places_of(struct matmul_reader *reader, unsigned layout, enum number_type type)
{
    return library_word(reader->call, layout - 1) |
           attribute_of(reader, layout, CUBLASLT_MATRIX_LAYOUT_LD, 8) * number_bits(type) / 8;
}

HOT int cublas_matmul(struct library_call *call)
{
    enum { OPERATION = 2, A = 5, B = 7, D = 12 };
    struct matmul_reader reader = {call};
    int turn_a = (int)attribute_of(&reader, OPERATION, CUBLASLT_MATMUL_DESC_TRANSA, 4),
        turn_b = (int)attribute_of(&reader, OPERATION, CUBLASLT_MATMUL_DESC_TRANSB, 4),
        compute = (int)attribute_of(&reader, OPERATION, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, 4);
    enum number_type input = product_number_type(
                         (int)attribute_of(&reader, A, CUBLASLT_MATRIX_LAYOUT_TYPE, 4)),
                     output = product_number_type(
                         (int)attribute_of(&reader, D, CUBLASLT_MATRIX_LAYOUT_TYPE, 4));
    struct product_arguments product = {PRODUCT_MATRICES, (uint8_t)input, (uint8_t)output,
                                        (uint8_t)math_of(input, compute, CUBLAS_DEFAULT_MATH),
                                        .transposes = {letter_of(turn_a), letter_of(turn_b)}};

    product.matrices.m = attribute_of(&reader, D, CUBLASLT_MATRIX_LAYOUT_ROWS, 8);
    product.matrices.n = attribute_of(&reader, D, CUBLASLT_MATRIX_LAYOUT_COLS, 8);
    product.matrices.k = attribute_of(
        &reader, A,
        turn_a == CUBLAS_OP_N ? CUBLASLT_MATRIX_LAYOUT_COLS : CUBLASLT_MATRIX_LAYOUT_ROWS, 8);
    product.matrices.batch = attribute_of(&reader, D, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 4);
    product.alignment = alignment_of(places_of(&reader, A, input) | places_of(&reader, B, input) |
                                     places_of(&reader, D, output));
    return reader.has_failed ? library_forward(call) : product_run(call, &product);
}
