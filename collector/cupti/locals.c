#include "collector/cupti/locals.h"

#include "collector/code/cubin_file.h"
#include "collector/recording/hash.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SLOTS = 1 << 17, PROBES = 32 };

enum { ANY_REGISTERS = 0 };

#define BYTES_MASK ((uint64_t)CUBIN_MOST_LOCAL_BYTES)

/* A key's high bits and the bytes in one word. */
static _Atomic uint64_t known[SLOTS];
static atomic_bool any_has_some;

static uint64_t key_of(uint64_t name, uint32_t registers)
{
    return hash_pair(name, registers) | UINT64_C(1) << 63;
}

/* The key's slot, or else a free one, or else one that says no more than its absence would. */
static _Atomic uint64_t *slot_for(uint64_t key)
{
    _Atomic uint64_t *spare = NULL;

    for (uint64_t i = 0; i < PROBES; i++) {
        _Atomic uint64_t *slot = &known[(key + i) % SLOTS];
        uint64_t word = *slot;

        if (!word || (word ^ key) <= BYTES_MASK)
            return slot;
        if (!(word & BYTES_MASK))
            spare = slot;
    }
    return spare;
}

static void note(uint64_t key, uint64_t bytes)
{
    for (_Atomic uint64_t *slot; (slot = slot_for(key));) {
        uint64_t word = *slot;

        if (((word ^ key) <= BYTES_MASK && (word & BYTES_MASK) <= bytes) ||
            atomic_compare_exchange_strong(slot, &word, (key & ~BYTES_MASK) | bytes))
            break;
    }
    if (bytes)
        any_has_some = true;
}

void locals_find_in(const void *bytes, size_t size)
{
    struct cubin_view cubin = {.whole = {bytes, bytes ? size : 0}};
    size_t count;
    struct function_needs *needs = cubin_open(&cubin) ? cubin_read_needs(&cubin, &count) : NULL;
    Elf64_Sym symbol;

    for (size_t i = 0; needs && cubin_read_symbol(&cubin, i, &symbol); i++) {
        if (!needs[i].registers)
            continue;

        uint64_t name = cubin_name_hash(cubin_string_at(cubin.symbol_names, symbol.st_name));

        note(key_of(name, needs[i].registers), needs[i].local_bytes);
        note(key_of(name, ANY_REGISTERS), needs[i].local_bytes);
    }
    free(needs);
}

/* The key's word, or 0. */
static uint64_t recall(uint64_t key)
{
    _Atomic uint64_t *slot = slot_for(key);
    uint64_t word = slot ? *slot : 0;

    return (word ^ key) <= BYTES_MASK ? word : 0;
}

uint32_t locals_of(const char *kernel, uint32_t registers)
{
    if (!any_has_some || !kernel)
        return 0;

    uint64_t name = cubin_name_hash(kernel), word = recall(key_of(name, registers));

    return (uint32_t)((word ? word : recall(key_of(name, ANY_REGISTERS))) & BYTES_MASK);
}
