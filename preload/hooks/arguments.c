#include "preload/hooks/arguments.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "common/util/heat.h"
#include "preload/driver/driver.h"
#include "preload/driver/functions.h"

#include <stdlib.h>
#include <string.h>

enum { SLOTS = 1 << 13, PROBES = 8, MOST_BYTES = 1024, MOST_BYTES_IN_ALL = 2 << 20 };

/* The launches so far of one kernel in one shape. */
static struct launch_count {
    _Atomic uint64_t key, launches;
} counts[SLOTS];

static atomic_size_t written;

struct argument_bytes {
    uint8_t at[MOST_BYTES];
    size_t size;
};

/* Counts from 1. Returns 0 if there is no room to count. */
static uint64_t count_launch(const struct light_launch *launch)
{
    uint64_t key = hash_bytes(launch->grid, sizeof launch->grid, (uintptr_t)launch->handle);

    key = hash_bytes(launch->block, sizeof launch->block, key) | 1;
    for (size_t i = 0; i < PROBES; i++) {
        struct launch_count *count = &counts[(key / 2 + i) % SLOTS];
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&count->key, &found, key) || found == key)
            return ++count->launches;
    }
    return 0;
}

/* Fibonacci's numbers, which unlike powers of two keep in step with no cycle of arguments. */
static bool is_due(uint64_t launch)
{
    uint64_t due = 1;

    for (uint64_t before = 1; due < launch;) {
        due += before;
        before = due - before;
    }
    return due == launch;
}

static void gather(void *context, size_t offset, const void *bytes, size_t size)
{
    struct argument_bytes *all = context;

    if (offset >= MOST_BYTES)
        return;
    size = size < MOST_BYTES - offset ? size : MOST_BYTES - offset;
    memcpy(all->at + offset, bytes, size);
    all->size = offset + size;
}

static bool is_on_gpu(uint64_t address)
{
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;

    return address > UINT32_MAX &&
           driver.pointer_attributes(1, &asked, (void *[]){&type}, address) == CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_DEVICE;
}

/* Anything else may be the program's data, such as a key. A size is at most the threads. */
static void keep_addresses_and_sizes(struct argument_bytes *all, uint64_t threads)
{
    const uint32_t blank = BLANK_ARGUMENT;

    all->size -= all->size % sizeof blank;
    for (size_t at = 0; at < all->size; at += sizeof blank) {
        uint64_t pair = 0;
        int32_t word;

        memcpy(&word, all->at + at, sizeof word);
        if (at % sizeof pair == 0 && at + sizeof pair <= all->size)
            memcpy(&pair, all->at + at, sizeof pair);
        if (is_on_gpu(pair))
            at += sizeof blank;
        else if ((uint64_t)llabs(word) > threads)
            memcpy(all->at + at, &blank, sizeof blank);
    }
}

/* Definitions stay for good, so they may take only a small part of a bounded trace. */
static bool is_full(void)
{
    const struct settings *settings = &process.settings;
    size_t part = 16 * written;

    return written > MOST_BYTES_IN_ALL || (settings->keep && part > settings->keep) ||
           (settings->max_size && part > settings->max_size);
}

COLD void arguments_sample(const struct light_launch *launch, void **parameters, void **extra)
{
    if (is_full() || !is_due(count_launch(launch)))
        return;

    struct argument_bytes bytes = {0};
    bool is_function;
    const char *symbol = functions_symbol(launch->handle, &is_function);

    if (!symbol || !functions_visit_arguments(launch->handle, parameters, extra, gather, &bytes))
        return;
    if (process.settings.level < 3)
        keep_addresses_and_sizes(&bytes, arguments_threads(launch));

    struct record record = {
        RECORD_ARGUMENTS, (uint32_t)bytes.size, bytes.at,
        .arguments = {.name = intern_string(symbol),
                      .grid = {launch->grid[0], launch->grid[1], launch->grid[2]},
                      .block = {launch->block[0], launch->block[1], launch->block[2]}}};

    written += sizeof record.arguments + bytes.size;
    recorder_define(&record);
}
