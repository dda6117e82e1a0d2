#include "preload/pool/cache.h"

#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "common/util/heat.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/pool/backend.h"
#include "preload/pool/fill.h"
#include "preload/pool/managed_policy.h"
#include "preload/pool/size_class.h"

#define DEFAULT_HOST_LIMIT (UINT64_C(256) << 20)
#define IDLE_TIME_NS (2 * NS_PER_S)
#define LARGEST_POOLED (UINT64_C(1) << 46)

HOT_DATA struct pool *cache_pool;

static bool has_stood_down;
static atomic_bool has_failed, is_closed;

static void note_abandoned(void)
{
    if (!is_closed)
        note_write(NOTE_OTHER,
                   "cuprof lost track of the pool's blocks, as when a thread jumps out "
                   "of a CUDA call or is cancelled in one, so the pool was switched off");
}

/* It tells its injected library where to reach it. */
static bool is_under_sanitizer(void)
{
    return getenv("NV_SANITIZER_INJECTION_PORT_BASE") ||
           getenv("NV_SANITIZER_INJECTION_TRANSPORT_TYPE");
}

void cache_prepare(void)
{
    has_stood_down = process.settings.pooled && is_under_sanitizer();
    if (has_stood_down)
        process.settings.pooled = 0;
}

void cache_open(uint64_t device_memory)
{
    const struct settings *settings = &process.settings;
    uint64_t limit = settings->pool_share > 0
                         ? (uint64_t)(settings->pool_share * (double)device_memory)
                         : settings->pool_limit;

    if (has_stood_down)
        note_write(NOTE_OTHER, "the pool is off, because compute-sanitizer must see every "
                               "allocation and free");
    if (!settings->pooled)
        return;
    cache_pool = pool_create(
        &(struct pool_backend){backend_allocate, backend_release, backend_retrying, note_abandoned},
        &(struct pool_limits){limit, settings->has_pool_limit ? limit : DEFAULT_HOST_LIMIT,
                              IDLE_TIME_NS});
}

void cache_close(void)
{
    is_closed = true;
}

COLD static bool make_room(void)
{
    if (!cache_pool || !pool_trim(cache_pool))
        return false;
    backend_retrying(&(struct pool_block){0});
    return true;
}

CUresult cache_forward(struct hooked_call *call)
{
    CUresult result = call_forward(call);

    return SELDOM(result == CUDA_ERROR_OUT_OF_MEMORY) && make_room() ? call_forward(call) : result;
}

static bool is_poolable(const struct hooked_call *call, const struct pool_block *block)
{
    return cache_pool && !pool_is_abandoned(cache_pool) &&
           (process.settings.pooled >> block->key.memory & 1) && block->key.context &&
           block->bytes && block->bytes <= LARGEST_POOLED && call_pointer(call, 1) &&
           (call->entry->api != API_MALLOC_PITCH || call_pointer(call, 2));
}

static void complete_key(const struct hooked_call *call, struct pool_block *block, uint32_t stack)
{
    bool is_managed = block->key.memory == MEMORY_MANAGED;

    if (call->entry->api == API_MALLOC_PITCH) {
        block->key.capacity = block->bytes;
        block->key.variant = call_word(call, 3);
    } else {
        block->key.capacity = size_class(block->bytes);
        block->key.variant = is_managed ? stack : 0;
    }
}

static CUresult allocate_unpooled(struct hooked_call *call, struct pool_block *block)
{
    CUresult result = cache_forward(call);

    if (result != CUDA_SUCCESS || !call_pointer(call, 1))
        return result;
    block->address = *(const CUdeviceptr *)call_pointer(call, 1);
    block->extent = call->entry->api == API_MALLOC_PITCH && call_pointer(call, 2)
                        ? *(const size_t *)call_pointer(call, 2) * call_word(call, 4)
                        : block->bytes;
    return result;
}

/* When this is false, the driver has an error to report or a rule to apply, so it gets the call. */
static bool may_bypass_driver(void)
{
    return !has_failed && !is_closed && !interlock_capture_is_open();
}

/* Other threads may get the blocks that this one has waited for, so it can take several rounds. */
static bool finish_filling(struct pool_block *block, enum pool_offer offer,
                           struct pool_batch *batch, uint64_t give_up_at)
{
    uint64_t context = block->key.context;

    for (bool is_last = false;;) {
        uint64_t ticket = batch->count ? fill_start(&block->key, batch) : 0;

        if (batch->count)
            pool_filling(cache_pool, batch, ticket);
        if (offer != POOL_NOT_READY || is_last || ticket == POOL_UNFILLED)
            return offer == POOL_TAKEN;
        is_last = !fill_await(context) || ticks_now() >= give_up_at;
        batch->count = 0;
        offer = pool_take(cache_pool, block, fill_done(context), is_last ? NULL : batch);
    }
}

static bool take_from_gpu_fill(struct pool_block *block, uint64_t *filled_from)
{
    struct pool_batch batch;

    batch.count = 0;

    enum pool_offer offer = pool_take(cache_pool, block, fill_done(block->key.context), &batch);
    bool is_taken = offer == POOL_TAKEN;

    if (offer != POOL_NOT_READY && !batch.count)
        return is_taken;
    *filled_from = recorder_now();
    if (interlock_enter_wait()) {
        is_taken = finish_filling(block, offer, &batch,
                                  ticks_now() + fill_patience_ns(block->key.capacity));
        interlock_leave_wait();
    } else if (batch.count) {
        pool_filling(cache_pool, &batch, POOL_UNFILLED);
    }
    pool_note_wait(cache_pool, &block->key, since(*filled_from, recorder_now()));
    return is_taken;
}

void cache_fill_while_busy(CUstream stream)
{
    if (!cache_pool || !pool_has_spares_to_fill(cache_pool) || !may_bypass_driver() ||
        !interlock_enter_wait())
        return;

    struct pool_key key = {.context = contexts_current_id()};
    struct pool_batch batch = {0};

    if (driver.stream_query(stream) == CUDA_ERROR_NOT_READY &&
        pool_gather_spares(cache_pool, &key, &batch))
        pool_filling(cache_pool, &batch, fill_start(&key, &batch));
    interlock_leave_wait();
}

static bool take_filled(struct pool_block *block, uint64_t *filled_from)
{
    if (fill_needs_gpu(block->key.memory))
        return take_from_gpu_fill(block, filled_from);
    if (pool_take(cache_pool, block, 0, NULL) != POOL_TAKEN)
        return false;
    if (process.settings.pool_fill != FILL_NONE) {
        *filled_from = recorder_now();
        fill_for_program(block, true);
    }
    return true;
}

bool cache_take(struct hooked_call *call, struct pool_block *block, uint32_t stack,
                uint64_t *filled_from)
{
    block->key.context = contexts_current_id();
    if (!is_poolable(call, block))
        return false;
    complete_key(call, block, stack);
    if (!may_bypass_driver() || !managed_may_reuse(block) || !take_filled(block, filled_from))
        return false;
    *(CUdeviceptr *)call_pointer(call, 1) = block->address;
    if (block->pitch)
        *(size_t *)call_pointer(call, 2) = block->pitch;
    return true;
}

CUresult cache_allocate(struct hooked_call *call, struct pool_block *block, uint64_t *flags)
{
    bool is_pooled = is_poolable(call, block);
    struct known_context context = contexts_current();

    block->owner = context.handle;
    block->device = context.device;
    block->is_reusable = true;
    *flags = is_pooled ? BLOCK_POOLED : 0;
    if (block->key.memory == MEMORY_MANAGED && cache_pool)
        fill_expect_managed(context.device);
    if (!is_pooled)
        return allocate_unpooled(call, block);

    CUresult result = (CUresult)pool_allocate(cache_pool, block, call);

    if (result == CUDA_SUCCESS)
        fill_for_program(block, false);
    return result;
}

/* The 8th and 64th, then 256, 384, 512, 768 and so on: the cost changes with what else is live. */
static bool is_renewal_due(uint64_t frees)
{
    return frees == 8 || frees == 64 || (frees >= 256 && frees >> __builtin_ctzll(frees) <= 3);
}

/*
 * A kept block never shows what its free would have cost. So now and then the block really goes
 * back and is allocated anew, and the report's estimates use that time.
 * The driver's allocator has been out of use, and is slower than it would be with no pool. So this
 * is repeated, unless it takes so long that cold caches cannot matter.
 * The time counts only if no other thread has used the GPU since `traffic` was read. The driver's
 * free would have waited for that work, and on a shared GPU for the other processes' turns too.
 */
static uint64_t renew(const struct pool_block *block, uint64_t traffic)
{
    enum { RENEWALS_IN_A_ROW = 3, WARM_ENOUGH_NS = 500000 };

    if (block->key.memory == MEMORY_MANAGED || block->pitch || interlock_traffic() != traffic ||
        !pool_begin_release(cache_pool))
        return block->address;

    uint64_t address = block->address, first_ns = 0, last_ns = 0;

    fill_departing(block);
    for (int i = 0; address && i < RENEWALS_IN_A_ROW && last_ns < WARM_ENOUGH_NS; i++) {
        uint64_t start = recorder_now();

        address = pool_renew(cache_pool, address);
        last_ns = recorder_now() - start;
        first_ns = i ? first_ns : last_ns;
    }
    pool_end_release(cache_pool);
    if (!pool_is_abandoned(cache_pool) && (!address || interlock_traffic() == traffic))
        backend_record(address ? POOL_RENEWED : POOL_EVICTED, block, last_ns, first_ns);
    return address;
}

static void keep(struct pool_block *block, uint64_t quiet_since, uint64_t now)
{
    block->ticket = fill_needs_gpu(block->key.memory) ? POOL_UNFILLED : 0;
    if (quiet_since)
        block->address = renew(block, quiet_since);
    if (block->address && !pool_keep(cache_pool, block, now))
        backend_release(block, POOL_EVICTED);
}

/* Programs rely on a free waiting for every kernel that could use the block. */
static bool wait_and_keep(struct pool_block *block, uint64_t frees, uint64_t *waited_until)
{
    if (!block->is_reusable || !may_bypass_driver() || !managed_may_reuse(block) ||
        (fill_needs_gpu(block->key.memory) && !fill_is_possible()) ||
        block->key.context != contexts_current_id() ||
        !contexts_wait_suffices(block->key.memory == MEMORY_DEVICE) || !interlock_enter_wait())
        return false;

    uint64_t quiet_since = is_renewal_due(frees) ? interlock_traffic() : 0;
    CUresult result = fill_drain(block->key.context);

    if (result == CUDA_SUCCESS) {
        /* Level 0 reports no waits, and reading the clock is a tenth of what a hit costs. */
        if (process.settings.level)
            *waited_until = recorder_now();
        keep(block, quiet_since, *waited_until);
    }
    interlock_leave_wait();
    if (result != CUDA_SUCCESS)
        cache_note_error(result);
    return result == CUDA_SUCCESS;
}

/*
 * The block cannot be cleared beforehand where nothing may wait, or another process may read it.
 * Its granule is vacated instead, which waits for the GPU, as a stream-ordered free must not.
 */
static CUresult give_back(struct hooked_call *call, const struct pool_block *block)
{
    bool could_show = fill_could_show_again(block) && !has_failed && !is_closed;
    bool is_ordered = call->entry->api == API_FREE_ASYNC;

    pool_forget(cache_pool, block->address);
    if (could_show && is_ordered && block->is_reusable && fill_is_possible())
        fill_departing_in(call_stream(call), block);

    CUresult result = call_forward(call);

    if (result != CUDA_SUCCESS) {
        pool_adopt(cache_pool, block);
        return result;
    }
    managed_released(block);
    if (could_show && !is_ordered)
        pool_vacate(cache_pool, block);
    return result;
}

CUresult cache_free(struct hooked_call *call, uint64_t *flags, uint64_t *waited_until)
{
    enum api api = call->entry->api;
    unsigned kinds =
        api == API_FREE_HOST ? 1 << MEMORY_PINNED : 1 << MEMORY_DEVICE | 1 << MEMORY_MANAGED;
    uint64_t address = call_word(call, 1), frees = 0;
    struct pool_block block;
    enum pool_state state =
        cache_pool ? pool_claim(cache_pool, address, kinds, &block, &frees) : POOL_UNKNOWN;

    /* A double free. The driver still holds this block and would accept it. */
    if (state == POOL_IDLE)
        return CUDA_ERROR_INVALID_VALUE;
    if (state == POOL_LIVE && api != API_FREE_ASYNC && wait_and_keep(&block, frees, waited_until)) {
        *flags = BLOCK_KEPT;
        return CUDA_SUCCESS;
    }

    CUresult result = state == POOL_LIVE ? give_back(call, &block) : call_forward(call);

    *flags = 0;
    *waited_until = recorder_now();
    return result;
}

bool cache_find_range(uint64_t address, uint64_t bytes, struct pool_span *block)
{
    enum pool_state state =
        cache_pool && address && bytes ? pool_find_span(cache_pool, address, block) : POOL_UNKNOWN;

    if (state == POOL_LIVE)
        return bytes <= since(address - block->address, block->bytes);
    block->bytes = 0;
    return state == POOL_UNKNOWN;
}

bool cache_range_is_valid(uint64_t address, uint64_t bytes)
{
    return cache_find_range(address, bytes, &(struct pool_span){0});
}

static void record_fault(CUresult error)
{
    const char *name = NULL;

    driver.error_name(error, &name);
    note_write(NOTE_GPU_FAULT, "%s", name ? name : "an unknown error");
}

/* After one of these the context is dead, and every later call must fail as it would natively. */
COLD void cache_note_error(CUresult error)
{
    /* By value, since older headers lack them. */
    enum {
        CONTAINED = 226,
        TENSOR_MEMORY_LEAK = 721,
        MPS_CLIENT_TERMINATED = 810,
        EXTERNAL_DEVICE = 911
    };

    switch ((int)error) {
    case CONTAINED:
    case TENSOR_MEMORY_LEAK:
    case MPS_CLIENT_TERMINATED:
    case EXTERNAL_DEVICE:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        if (!atomic_exchange(&has_failed, true))
            record_fault(error);
        break;
    case CUDA_ERROR_DEINITIALIZED:
        has_failed = true;
        break;
    default:
        break;
    }
}

void cache_context_ended(uint64_t id)
{
    if (cache_pool)
        pool_drop_context(cache_pool, id);
    fill_context_ended(id);
}

void cache_abandon(void)
{
    if (cache_pool)
        pool_abandon(cache_pool);
}

void cache_trim(void)
{
    if (cache_pool)
        pool_trim(cache_pool);
}
