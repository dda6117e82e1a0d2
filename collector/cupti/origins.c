#include "collector/cupti/origins.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "common/arch/arch.h"
#include "common/util/heat.h"

enum { SLOTS = 1 << 18, FUNCTION_BITS = 12, FIRST_LAUNCHES = 8, FETCH_AHEAD = 6 };

/* Far more than the driver queues, and few enough that their origins are still remembered. */
enum { MOST_DUE = SLOTS / 4 };

enum { HIDDEN = 1, LIKELY = 2, LEGACY = 4, HAS_PRODUCT = 8, FLAG_BITS = 4 };

#define LOAD(field) atomic_load_explicit(&(field), memory_order_acquire)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_release)

static struct origin_slot {
    _Alignas(32) _Atomic uint32_t correlation; /* 0 while the rest is being written */
    _Atomic uint32_t stack, scope, name, thread_and_flags;
    _Atomic uint32_t purpose; /* a product or a label, so that a slot stays half a cache line */
    _Atomic uint64_t time;
} slots[SLOTS];

static struct kernel_slot {
    const void *_Atomic handle;
    _Atomic uint32_t launches, name;
} functions[1 << FUNCTION_BITS];

/* Every launch writes it, so it has a cache line to itself. */
static struct {
    _Alignas(64) _Atomic uint32_t correlation;
} newest;

static uint32_t oldest;

void origins_store(uint32_t correlation, const struct origin *origin)
{
    struct origin_slot *slot = &slots[correlation % SLOTS];

    STORE(slot->correlation, 0);
    STORE(slot->stack, origin->stack);
    STORE(slot->scope, origin->scope);
    STORE(slot->thread_and_flags, origin->thread << FLAG_BITS | (origin->is_hidden ? HIDDEN : 0) |
                                      (origin->is_stack_likely ? LIKELY : 0) |
                                      (origin->is_on_legacy_stream ? LEGACY : 0) |
                                      (origin->product ? HAS_PRODUCT : 0));
    STORE(slot->name, origin->name);
    STORE(slot->purpose, origin->product ? origin->product : origin->label);
    STORE(slot->time, origin->time);
    STORE(slot->correlation, correlation);
    STORE(newest.correlation, correlation);
    arch_prefetch_for_writing(&slots[(correlation + FETCH_AHEAD) % SLOTS]);
}

/* In proportion to what has come so far, so that a quiet program gets no memory it will not use. */
void origins_prepare(void)
{
    enum { LEAD = 4, SMALLEST_PAGE = 4096 };
    static uint64_t prepared;

    for (; prepared < SLOTS && prepared < LEAD * (uint64_t)LOAD(newest.correlation);
         prepared += SMALLEST_PAGE / sizeof *slots)
        atomic_compare_exchange_strong(&slots[prepared].correlation, &(uint32_t){0}, 0);
}

bool origins_find(uint32_t correlation, struct origin *origin)
{
    struct origin_slot *slot = &slots[correlation % SLOTS];

    if (!correlation || LOAD(slot->correlation) != correlation)
        return false;

    uint32_t flags = LOAD(slot->thread_and_flags), purpose = LOAD(slot->purpose);
    struct origin found = {.time = LOAD(slot->time),
                           .stack = LOAD(slot->stack),
                           .scope = LOAD(slot->scope),
                           .name = LOAD(slot->name),
                           .label = flags & HAS_PRODUCT ? 0 : purpose,
                           .product = flags & HAS_PRODUCT ? purpose : 0,
                           .thread = flags >> FLAG_BITS,
                           .is_stack_likely = flags & LIKELY,
                           .is_on_legacy_stream = flags & LEGACY,
                           .is_hidden = flags & HIDDEN};

    if (LOAD(slot->correlation) != correlation)
        return false;
    *origin = found;
    return true;
}

void origins_settle(uint32_t correlation)
{
    struct origin_slot *slot = &slots[correlation % SLOTS];

    if (LOAD(slot->correlation) == correlation)
        STORE(slot->name, 0);
}

bool origins_oldest_unsettled(struct origin *origin)
{
    uint32_t last = LOAD(newest.correlation);

    if ((int32_t)(last - oldest) > SLOTS)
        oldest = last - SLOTS;
    for (; (int32_t)(last - oldest) >= 0; oldest++)
        if (origins_find(oldest, origin) && origin->name)
            return true;
    return false;
}

bool origins_are_backed_up(uint64_t launched_before)
{
    uint32_t last = LOAD(newest.correlation), due = 0;
    struct origin origin;

    if ((int32_t)(last - oldest) < MOST_DUE)
        return false;
    for (uint32_t correlation = oldest; correlation != last; correlation++)
        due += origins_find(correlation, &origin) && origin.name && origin.time < launched_before;
    return due >= MOST_DUE;
}

/* Two ways, so that two hot kernels that share a slot do not keep evicting each other. */
static struct kernel_slot *function_slot(const void *handle)
{
    size_t index = hash_to_bits((uintptr_t)handle, FUNCTION_BITS);
    struct kernel_slot *first = &functions[index], *second = &functions[index ^ 1];
    const void *in_first = LOAD(first->handle);

    if (in_first == handle)
        return first;
    if (LOAD(second->handle) == handle)
        return second;

    struct kernel_slot *slot = in_first ? second : first;

    STORE(slot->name, 0);
    STORE(slot->launches, 0);
    STORE(slot->handle, handle);
    return slot;
}

void origins_hide_begin(void)
{
    this_thread.origin = (struct origin){.time = recorder_now(), .is_hidden = true};
    this_thread.has_origin = true;
    this_thread.function = NULL;
}

void origins_hide_end(void)
{
    this_thread.has_origin = false;
}

bool origins_is_first_launch(const void *function)
{
    struct kernel_slot *slot = function_slot(function);

    if (LOAD(slot->launches) >= FIRST_LAUNCHES)
        return false;
    slot->launches++;
    return true;
}

COLD uint32_t origins_kernel_name(const void *function, const char *symbol)
{
    struct kernel_slot *slot = function_slot(function);

    if (!LOAD(slot->name))
        STORE(slot->name, intern_string(symbol));
    return LOAD(slot->name);
}
