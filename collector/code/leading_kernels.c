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

/* The kernels of one name and one count of registers. */
static struct counted_kernel {
    _Atomic uint64_t key, name_hash, ns;
    _Atomic uint32_t standing, code;
} kernels[1 << SLOT_BITS];

static _Atomic uint16_t slot_of_shape[MOST_SHAPES]; /* plus 1 */
static _Atomic uint64_t all_ns;

void leading_kernels_describe(uint32_t shape, const char *symbol, uint32_t registers)
{
    if (!shape || shape >= MOST_SHAPES || slot_of_shape[shape] || !symbol)
        return;

    uint64_t key = (uint64_t)intern_string(symbol) << 32 | registers;

    for (size_t i = 0; key >> 32 && i < PROBES; i++) {
        size_t slot = (hash_to_bits(key, SLOT_BITS) + i) % (1 << SLOT_BITS);
        uint64_t held = 0;

        if (atomic_compare_exchange_strong(&kernels[slot].key, &held, key) || held == key) {
            kernels[slot].name_hash = cubin_name_hash(symbol);
            slot_of_shape[shape] = (uint16_t)(slot + 1);
            return;
        }
    }
}

static void store(struct counted_kernel *kernel, enum code_portion portion)
{
    uint32_t name = (uint32_t)(kernel->key >> 32), registers = (uint32_t)kernel->key;
    const struct cubin *cubin = NULL;
    const struct cubin_function *function =
        cubins_find_kernel(kernel->name_hash, registers, &cubin);
    uint32_t code = function ? function_code_store(cubin, function, portion).code : 0;

    if (code && atomic_exchange(&kernel->code, code) != code)
        recorder_define(
            &(struct record){RECORD_KERNEL_CODE,
                             .kernel_code = {.name = name, .registers = registers, .code = code}});
}

void leading_kernels_count(uint32_t shape, uint64_t duration)
{
    size_t slot = shape < MOST_SHAPES ? slot_of_shape[shape] : 0;
    uint64_t percent = (all_ns += duration) / 100;

    if (!slot)
        return;

    struct counted_kernel *kernel = &kernels[slot - 1];
    uint64_t own = kernel->ns += duration;
    uint32_t before = kernel->standing, now = own >= percent * LEADS_PERCENT     ? LEADS
                                              : own >= percent * MATTERS_PERCENT ? MATTERS
                                                                                 : MINOR;

    if (own >= LEAST_NS && now > before &&
        atomic_compare_exchange_strong(&kernel->standing, &before, now))
        store(kernel, now == LEADS ? PORTION_ALL : PORTION_HALF);
}
