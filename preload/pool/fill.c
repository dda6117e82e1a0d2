#include "preload/pool/fill.h"

#include "collector/cupti/origins.h"
#include "collector/recording/recorder.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/pool/size_class.h"

#include <string.h>

/* All ones: NaN as any float, -1 as any signed integer, and no valid pointer. */
enum { POISON = 0xff };

/* A fill that takes longer than these allow is waiting for something else. */
enum { SLOWEST_BYTES_PER_NS = 50 };
#define START_PATIENCE_NS NS_PER_MS

static struct filler {
    _Atomic uint64_t context; /* 0 while the place is free */
    _Atomic CUstream stream;  /* NULL until it has been made */
    _Atomic uint64_t issued, done;
    /* When all should have ended. By ticks_now, since the trace's clock restarts at a fork. */
    _Atomic uint64_t overdue_at;
} fillers[MAX_CONTEXTS];

static _Atomic uint64_t streams;
static atomic_bool must_leave_gpu_alone;

static unsigned char fill_value(void)
{
    return process.settings.pool_fill == FILL_POISON ? POISON : 0;
}

/* A context's id picks its place. One whose place is taken gets no filler, and so no hits. */
static struct filler *find(uint64_t context)
{
    struct filler *filler = &fillers[context % MAX_CONTEXTS];

    return filler->context == context && filler->stream ? filler : NULL;
}

static struct filler *find_or_make(uint64_t context)
{
    struct filler *filler = &fillers[context % MAX_CONTEXTS];
    CUstream stream;

    if (!filler->context &&
        atomic_compare_exchange_strong(&filler->context, &(uint64_t){0}, context)) {
        /* Non-blocking, so that it and the program's default stream never wait for each other. */
        if (driver.stream_create(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS) {
            filler->stream = stream;
            streams++;
        } else {
            filler->context = 0;
        }
    }
    return find(context);
}

static void raise_to(_Atomic uint64_t *value, uint64_t least)
{
    for (uint64_t seen = *value; seen < least;)
        if (atomic_compare_exchange_weak(value, &seen, least))
            return;
}

uint64_t fill_done(uint64_t context)
{
    const struct filler *filler = find(context);

    return filler ? filler->done : 0;
}

uint64_t fill_patience_ns(uint64_t bytes)
{
    return START_PATIENCE_NS + bytes / SLOWEST_BYTES_PER_NS;
}

bool fill_await(uint64_t context)
{
    struct filler *filler = find(context);

    if (!filler)
        return false;

    uint64_t issued = filler->issued, overdue_at = filler->overdue_at;
    CUresult result = CUDA_ERROR_NOT_READY;

    /* A query can ruin a capture. Another thread's wait may have covered these fills meanwhile. */
    for (bool is_overdue = false; result == CUDA_ERROR_NOT_READY && !is_overdue &&
                                  filler->done < issued && !interlock_capture_is_open();) {
        is_overdue = ticks_now() >= overdue_at;
        result = driver.stream_query(filler->stream);
    }
    if (result == CUDA_SUCCESS)
        raise_to(&filler->done, issued);
    return filler->done >= issued && !interlock_capture_is_open();
}

CUresult fill_drain(uint64_t context)
{
    struct filler *filler = find(context);
    uint64_t issued = filler ? filler->issued : 0;
    CUresult result = driver.context_wait();

    if (filler && result == CUDA_SUCCESS)
        raise_to(&filler->done, issued);
    return result;
}

bool fill_needs_gpu(enum memory_kind memory)
{
    return process.settings.pool_fill != FILL_NONE && memory != MEMORY_PINNED;
}

bool fill_is_possible(void)
{
    return !must_leave_gpu_alone;
}

static bool issue(CUstream stream, uint64_t address, uint64_t bytes)
{
    origins_hide_begin();

    /* The driver takes 3 to 8% less time to start a fill by words. */
    CUresult result = bytes % sizeof(uint32_t)
                          ? driver.fill(address, fill_value(), bytes, stream)
                          : driver.fill_words(address, fill_value() * 0x01010101U,
                                              bytes / sizeof(uint32_t), stream);

    origins_hide_end();
    return result == CUDA_SUCCESS;
}

/* Fills that are stuck hold up the later ones, so those are not waited for either. */
static bool is_behind(const struct filler *filler)
{
    return filler->done < filler->issued && ticks_now() >= filler->overdue_at &&
           driver.stream_query(filler->stream) != CUDA_SUCCESS;
}

uint64_t fill_start(const struct pool_key *key, const struct pool_batch *batch)
{
    struct filler *filler = fill_is_possible() ? find_or_make(key->context) : NULL;
    /* Managed padding takes no memory until it is touched, and the program cannot have done so. */
    bool skips_padding = key->memory == MEMORY_MANAGED && !fill_value();

    if (!filler)
        return POOL_UNFILLED;

    bool is_stuck = is_behind(filler);

    for (size_t i = 0; i < batch->count; i++)
        if (!issue(filler->stream, batch->blocks[i].address,
                   skips_padding ? batch->blocks[i].bytes : batch->blocks[i].extent))
            return POOL_UNFILLED;
    if (!is_stuck)
        raise_to(&filler->overdue_at, ticks_now() + fill_patience_ns(batch->count * key->capacity));
    /* Counted after the calls, so that whoever reads the count and then waits has covered them. */
    return ++filler->issued;
}

static void fill_and_wait(const struct pool_block *block)
{
    const struct filler *filler = fill_is_possible() ? find_or_make(block->key.context) : NULL;

    if (filler && issue(filler->stream, block->address, block->extent))
        driver.stream_wait(filler->stream);
}

/*
 * The driver clears a granule only when all of it is free. Idle blocks may prevent that where the
 * program alone would not, and the next new block there would then hold this one's bytes.
 */
bool fill_could_show_again(const struct pool_block *block)
{
    return process.settings.pool_fill == FILL_ZERO && block->key.memory == MEMORY_DEVICE &&
           size_is_packed(block->extent);
}

void fill_departing_in(CUstream stream, const struct pool_block *block)
{
    issue(stream, block->address, block->extent);
}

void fill_departing(const struct pool_block *block)
{
    CUcontext owner = block->owner;

    if (!fill_could_show_again(block) || block->ticket != POOL_UNFILLED ||
        driver.context_push(owner) != CUDA_SUCCESS)
        return;
    fill_and_wait(block);
    driver.context_pop(&owner);
}

void fill_for_program(const struct pool_block *block, bool is_reused)
{
    enum pool_fill fill = process.settings.pool_fill;

    /* A new packed block may lie where the pool gave a used one back. */
    if (block->key.memory == MEMORY_PINNED && fill != FILL_NONE &&
        (is_reused || fill == FILL_POISON || size_is_packed(block->extent)))
        memset((void *)block->address, fill_value(), block->bytes);

    /* Touching a new managed block would decide where its pages live. */
    if (!is_reused && fill == FILL_POISON && block->key.memory == MEMORY_DEVICE &&
        interlock_enter_wait()) {
        fill_and_wait(block);
        interlock_leave_wait();
    }
}

/* On some GPUs, the host crashes if it touches managed memory while any work runs. */
void fill_expect_managed(int device)
{
    int is_concurrent = 0;

    driver.device_attribute(&is_concurrent, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device);
    if (!is_concurrent)
        must_leave_gpu_alone = true;
}

void fill_context_ended(uint64_t context)
{
    struct filler *filler = &fillers[context % MAX_CONTEXTS];

    if (filler->context == context) {
        filler->stream = NULL;
        filler->context = 0;
    }
}

uint64_t fill_streams(void)
{
    return streams;
}
