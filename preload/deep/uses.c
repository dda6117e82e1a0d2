#include "preload/deep/uses.h"

#include "collector/recording/recorder.h"
#include "common/util/overlap.h"
#include "preload/driver/driver.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct range {
    uint64_t address, bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *ranges;

static int compare(const void *left, const void *right)
{
    const struct range *a = left, *b = right;

    return overlap_order(a->address, a->bytes, b->address, b->bytes);
}

static void remove_overlaps(const struct range *range)
{
    for (struct range **found; (found = tfind(range, &ranges, compare));) {
        struct range *old = *found;

        tdelete(old, &ranges, compare);
        free(old);
    }
}

void deep_track(uint64_t address, uint64_t bytes)
{
    struct range *range = bytes && !(address & ADDRESS_IS_HANDLE) ? malloc(sizeof *range) : NULL;

    if (!range)
        return;
    *range = (struct range){address, bytes};
    pthread_mutex_lock(&lock);
    remove_overlaps(range);
    if (!tsearch(range, &ranges, compare))
        free(range);
    pthread_mutex_unlock(&lock);
}

void deep_untrack(uint64_t address)
{
    pthread_mutex_lock(&lock);
    remove_overlaps(&(struct range){address, 1});
    pthread_mutex_unlock(&lock);
}

static void record_use(uint64_t address)
{
    recorder_write(
        &(struct record){RECORD_USE, .use = {.time = recorder_now(), .address = address}});
}

void deep_use(uint64_t address)
{
    if (!address || (address & ADDRESS_IS_HANDLE))
        return;
    pthread_mutex_lock(&lock);

    struct range **found = tfind(&(struct range){address, 1}, &ranges, compare);
    uint64_t block = found ? (*found)->address : 0;

    pthread_mutex_unlock(&lock);
    if (block)
        record_use(block);
}

void deep_use_unknown(void)
{
    record_use(0);
}

/* Structures are scanned too: Thrust, Kokkos and PyTorch pass their pointers inside functors. */
static void scan(const char *bytes, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t value;

        memcpy(&value, bytes + at, sizeof value);
        deep_use(value);
    }
}

static void scan_packed(void **extra)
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
        scan(buffer, *size);
}

__attribute__((noinline)) void deep_use_arguments(void *function, void **parameters, void **extra)
{
    size_t offset, size;

    if (!parameters) {
        if (extra)
            scan_packed(extra);
        return;
    }
    if (!driver.function_parameter || !driver.kernel_parameter) {
        deep_use_unknown();
        return;
    }

    /* A launch takes a function or a context-free kernel, and each query refuses the other. */
    __typeof__(driver.function_parameter) describe =
        driver.function_parameter(function, 0, &offset, &size) == CUDA_SUCCESS
            ? driver.function_parameter
            : driver.kernel_parameter;

    for (size_t i = 0; describe(function, i, &offset, &size) == CUDA_SUCCESS; i++)
        scan(parameters[i], size);
}
