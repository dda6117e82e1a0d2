#include "preload/light/shapes.h"

#include "collector/code/leading_kernels.h"
#include "collector/recording/bounded.h"
#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "common/trace/format.h"
#include "common/util/heat.h"
#include "preload/driver/driver.h"
#include "preload/driver/functions.h"

#include <stdatomic.h>
#include <stdio.h>

enum { SLOTS = 1 << 15, PROBES = 8 };

#define ID_MASK ((uint64_t)TRACE_MAX_IDS - 1)

/* A key's high bits and an id in one word. What is pushed out is asked for again. */
static _Atomic uint64_t known_names[SLOTS], known_shapes[SLOTS];
static _Atomic uint64_t unloads;
static atomic_uint graphs, nameless;

static _Atomic uint64_t *slot_for(_Atomic uint64_t table[SLOTS], uint64_t key)
{
    for (uint64_t i = 0; i < PROBES; i++) {
        uint64_t word = table[(key + i) % SLOTS];

        if (!word || (word ^ key) <= ID_MASK)
            return &table[(key + i) % SLOTS];
    }
    return &table[(key + (key >> 32) % PROBES) % SLOTS];
}

static uint32_t recall(_Atomic uint64_t table[SLOTS], uint64_t key)
{
    uint64_t word = *slot_for(table, key);

    return (word ^ key) <= ID_MASK ? (uint32_t)(word & ID_MASK) : 0;
}

static uint32_t remember(_Atomic uint64_t table[SLOTS], uint64_t key, uint32_t id)
{
    *slot_for(table, key) = (key & ~ID_MASK) | id;
    return id;
}

void shapes_forget(void)
{
    unloads++;
}

static uint64_t key_of_code(const struct light_work *work, const struct light_launch *launch)
{
    return hash_pair((uintptr_t)launch->handle, work->kind == LIGHT_KERNEL ? unloads + 1 : 0);
}

uint64_t shapes_classify(struct light_work *work, const struct light_launch *launch)
{
    uint64_t code = key_of_code(work, launch);
    uint64_t key = hash_bytes(launch, sizeof *launch, code + work->device);

    /* It is read after the launch, and is rarely in the cache. */
    __builtin_prefetch(&known_shapes[key % SLOTS]);
    work->family = ((uint32_t)(code >> 32) + launch->label * 0x85ebca6bU) | 1U << 31;
    work->variant =
        ((uint32_t)(key >> 32) + work->stack * 0x9e3779b1U + work->product * 0x85ebca6bU) |
        1U << 31;
    return key;
}

static uint64_t attribute(void *handle, bool is_function, CUdevice device,
                          CUfunction_attribute which)
{
    int value = 0;

    if (is_function && driver.function_attribute)
        driver.function_attribute(&value, which, handle);
    else if (!is_function && driver.kernel_attribute)
        driver.kernel_attribute(&value, which, handle, device);
    return value > 0 ? (uint64_t)value : 0;
}

COLD static uint32_t define_name(const struct light_work *work, void *handle)
{
    bool is_function;
    const char *symbol = work->kind == LIGHT_KERNEL ? functions_symbol(handle, &is_function) : NULL;
    char made[32];

    if (symbol)
        return intern_string(symbol);
    if (work->kind == LIGHT_GRAPH)
        snprintf(made, sizeof made, "[graph %u]", ++graphs);
    else
        snprintf(made, sizeof made, "[kernel %u]", ++nameless);
    return bounded_name(made);
}

COLD static uint32_t define_shape(const struct light_work *work, const struct light_launch *launch)
{
    struct record record = {
        RECORD_SHAPE, .shape = {.name = work->name,
                                .grid = {launch->grid[0], launch->grid[1], launch->grid[2]},
                                .block = {launch->block[0], launch->block[1], launch->block[2]},
                                .dynamic_shared = launch->shared,
                                .label = launch->label}};
    void *handle = launch->handle;
    bool is_function;

    if (work->kind != LIGHT_KERNEL)
        return intern_record(&record);

    const char *symbol = functions_symbol(handle, &is_function);

    record.shape.static_shared =
        attribute(handle, is_function, work->device, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    record.shape.registers =
        attribute(handle, is_function, work->device, CU_FUNC_ATTRIBUTE_NUM_REGS);
    record.shape.local_bytes =
        attribute(handle, is_function, work->device, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);

    uint32_t registers = (uint32_t)record.shape.registers, shape = bounded_shape(&record);

    leading_kernels_describe(shape, symbol, registers);
    return shape;
}

bool shapes_define(struct light_work *work, const struct light_launch *launch, uint64_t key)
{
    bool is_new = false;

    work->shape = recall(known_shapes, key);
    if (work->shape && !work->timer)
        return false;

    uint64_t code = key_of_code(work, launch);

    work->name = recall(known_names, code);
    if (!work->name) {
        work->name = remember(known_names, code, define_name(work, launch->handle));
        is_new = true;
    }
    if (!work->shape)
        work->shape = remember(known_shapes, key, define_shape(work, launch));
    return is_new;
}
