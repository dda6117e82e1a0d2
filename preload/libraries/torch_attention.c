#include "preload/libraries/torch_attention.h"

#include "collector/recording/thread.h"
#include "collector/stacks/modules.h"
#include "preload/libraries/product.h"

#include <stdatomic.h>
#include <string.h>
#include <unwind.h>

#define OPERATORS "_ZN2at4_ops2"

/*
 * `start` is as much of the mangled name as fixes the arguments that are read. Those are numbered
 * from 0. Keys and values follow the queries, and a gradient comes before them. `offsets` is an
 * optional tensor that cuts a batch of one into sequences; flash attention then has no batch at
 * all.
 */
static const struct attention_operator {
    const char *call, *start;
    uint8_t queries, offsets;
} operators[ABI_WRAPPERS] = {
    {"_flash_attention_forward", OPERATORS "4_flash_attention_forward4callERKNS_6TensorES4_S4_"},
    {"_flash_attention_backward",
     OPERATORS "5_flash_attention_backward4callERKNS_6TensorES4_S4_S4_", 1},
    {"_efficient_attention_forward",
     OPERATORS "8_efficient_attention_forward4callERKNS_6TensorES4_S4_RKSt8optionalIS2_ES8_", 0, 4},
    {"_efficient_attention_backward",
     OPERATORS "9_efficient_attention_backward4callERKNS_6TensorES4_S4_S4_RKSt8optionalIS2_ES4_S8_",
     1, 6},
};

struct optional_tensor {
    void *tensor;
    bool is_present;
};

static struct bound_operator {
    _Atomic uintptr_t address;
    int (*get_rank)(word tensor, int64_t *rank);
    int (*get_sizes)(word tensor, const int64_t **sizes);
    int (*get_type)(word tensor, int32_t *type);
} bound[ABI_WRAPPERS];

static size_t number_of(const char *name)
{
    size_t number = 0;

    while (number < ABI_WRAPPERS &&
           strncmp(name, operators[number].start, strlen(operators[number].start)) != 0)
        number++;
    return number;
}

bool torch_attention_is_imported(const struct import *import)
{
    return strncmp(import->name, OPERATORS, strlen(OPERATORS)) == 0 &&
           number_of(import->name) < ABI_WRAPPERS &&
           strcmp(imports_soname(import->module), "libtorch_cuda.so") == 0;
}

uintptr_t torch_attention_bind(const struct import *import, uintptr_t address)
{
    size_t number = number_of(import->name);
    struct bound_operator *own = &bound[number];
    struct dl_phdr_info torch;

    if (!address || !modules_find_holder(address, &torch))
        return 0;

    uintptr_t rank = imports_offered_by(&torch, "aoti_torch_get_dim"),
              sizes = imports_offered_by(&torch, "aoti_torch_get_sizes"),
              type = imports_offered_by(&torch, "aoti_torch_get_dtype"), none = 0;

    if (!rank || !sizes || !type || !atomic_compare_exchange_strong(&own->address, &none, address))
        return 0;
    own->get_rank = (__typeof__(own->get_rank))rank;
    own->get_sizes = (__typeof__(own->get_sizes))sizes;
    own->get_type = (__typeof__(own->get_type))type;
    return (uintptr_t)abi_wrappers[number];
}

enum { BATCH, SEQUENCE, HEADS, DEPTH, RANK };

static const int64_t *sizes_of(const struct bound_operator *own, word tensor)
{
    const int64_t *sizes = NULL;
    int64_t rank = 0;

    return own->get_rank(tensor, &rank) == 0 && rank == RANK && own->get_sizes(tensor, &sizes) == 0
               ? sizes
               : NULL;
}

static uint8_t type_of(const struct bound_operator *own, word tensor)
{
    enum { TORCH_HALF = 5, TORCH_FLOAT = 6, TORCH_BFLOAT = 15 };
    int32_t type = 0;

    own->get_type(tensor, &type);
    return type == TORCH_HALF     ? NUMBER_HALF
           : type == TORCH_FLOAT  ? NUMBER_FLOAT
           : type == TORCH_BFLOAT ? NUMBER_BFLOAT
                                  : NUMBER_OTHER;
}

uintptr_t abi_before_wrapped(unsigned number, const word *arguments)
{
    const struct attention_operator *row = &operators[number];
    const struct bound_operator *own = &bound[number];
    const int64_t *queries = sizes_of(own, arguments[row->queries]),
                  *values = sizes_of(own, arguments[row->queries + 2]);

    if (!queries || !values ||
        (row->offsets && ((const struct optional_tensor *)arguments[row->offsets])->is_present))
        return own->address;

    struct product_arguments product = {PRODUCT_FUSED};

    product.input = product.output = type_of(own, arguments[row->queries]);
    product.fused = product_of_attention(
        (struct attention){(uint64_t)(queries[BATCH] * queries[HEADS]), (uint64_t)queries[SEQUENCE],
                           (uint64_t)values[SEQUENCE], (uint64_t)queries[DEPTH],
                           (uint64_t)values[DEPTH], .is_gradient = row->queries});
    product_begin(row->call, &product);
    return own->address;
}

void abi_after_wrapped(void)
{
    this_thread.product = 0;
}

int abi_unwind_wrapped(int version, int actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE)
        abi_after_wrapped();
    return _URC_CONTINUE_UNWIND;
}
