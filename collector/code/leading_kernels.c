#include "collector/code/leading_kernels.h"

#include "collector/code/function_code.h"
#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

enum { MOST_SHAPES = 1 << 18, SLOT_BITS = 14, PROBES = 32 };

/* docs/kernel-code.md states these. */
#define LEAST_NS NS_PER_MS
enum { MATTERS_PERCENT = 1, LEADS_PERCENT = 10 };

enum standing { MINOR, MATTERS, LEADS };

/* A name's id, and a count of registers. Each key's totals are at the same index. */
static _Atomic uint64_t keys[1 << SLOT_BITS];
static struct counted_kernel {
    _Atomic uint64_t name_hash, ns;
    _Atomic uint32_t standing;
} kernels[1 << SLOT_BITS];

static _Atomic uint16_t slot_of_shape[MOST_SHAPES]; /* plus 1 */
static _Atomic uint64_t all_ns;
static _Atomic uint64_t debug_names[1 << SLOT_BITS]; /* their hashes */

/* The slot that holds the key, or NULL. With `may_add`, it takes a free one if need be. */
static _Atomic uint64_t *slot_in(_Atomic uint64_t *table, uint64_t key, bool may_add)
{
    for (size_t i = 0; i < PROBES; i++) {
        _Atomic uint64_t *slot = &table[(hash_to_bits(key, SLOT_BITS) + i) % (1 << SLOT_BITS)];
        uint64_t held = *slot;

        if ((!held && may_add && atomic_compare_exchange_strong(slot, &held, key)) || held == key)
            return slot;
    }
    return NULL;
}

void leading_kernels_describe(uint32_t shape, const char *symbol, uint32_t registers)
{
    if (!shape || shape >= MOST_SHAPES || slot_of_shape[shape] || !symbol)
        return;

    uint64_t name = intern_string(symbol);
    _Atomic uint64_t *key = name ? slot_in(keys, name << 32 | registers, true) : NULL;

    if (!key)
        return;
    kernels[key - keys].name_hash = cubin_name_hash(symbol);
    slot_of_shape[shape] = (uint16_t)(key - keys + 1);
}

void leading_kernels_mark_debug(const char *symbol)
{
    slot_in(debug_names, cubin_name_hash(symbol), true);
}

static void store(struct counted_kernel *kernel, uint64_t key, enum code_portion portion)
{
    struct record_kernel_code link = {.name = key >> 32, .registers = (uint32_t)key};
    const struct cubin *cubin = NULL;
    const struct cubin_function *function =
        cubins_find_kernel(kernel->name_hash, (uint32_t)link.registers, &cubin);

    if (slot_in(debug_names, kernel->name_hash, false) &&
        (!function || function->needs.registers != link.registers))
        link.code = intern_record(&(struct record){
            RECORD_CODE,
            .code = {.name = link.name, .flags = CODE_IS_DEBUG, .registers = link.registers}});
    else if (function)
        link.code = function_code_store(cubin, function, portion).code;
    if (link.code)
        intern_record(&(struct record){RECORD_KERNEL_CODE, .kernel_code = link});
}

void leading_kernels_count(uint32_t shape, uint64_t duration)
{
    size_t slot = shape < MOST_SHAPES ? slot_of_shape[shape] : 0;
    uint64_t percent = (atomic_fetch_add(&all_ns, duration) + duration) / 100;

    if (!slot)
        return;

    struct counted_kernel *kernel = &kernels[slot - 1];
    uint64_t own = atomic_fetch_add(&kernel->ns, duration) + duration;
    uint32_t before = kernel->standing, now = own >= percent * LEADS_PERCENT     ? LEADS
                                              : own >= percent * MATTERS_PERCENT ? MATTERS
                                                                                 : MINOR;

    if (own >= LEAST_NS && now > before &&
        atomic_compare_exchange_strong(&kernel->standing, &before, now))
        store(kernel, keys[slot - 1], now == LEADS ? PORTION_ALL : PORTION_HALF);
}
