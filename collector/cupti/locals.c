#include "collector/cupti/locals.h"

#include "collector/cupti/cubin_file.h"
#include "collector/recording/hash.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SLOTS = 1 << 17, PROBES = 32 };

/* A kernel's stack size takes in its callees' frames, and is -1 if they recurse. */
enum { FRAME_SIZE = 0x11, STACK_SIZE = 0x12, REGISTER_COUNT = 0x2f };

/* A thread can have 512 KiB. */
#define BYTES_MASK ((UINT64_C(1) << 20) - 1)

/* The driver gives a kernel at least 16 registers, and more if it calls printf or the like. */
enum { FEWEST_REGISTERS = 16, ANY_REGISTERS = 0 };

struct kernel_needs {
    uint32_t registers, bytes;
};

/* A key's high bits and the bytes in one word. */
static _Atomic uint64_t known[SLOTS];
static atomic_bool any_has_some;

/* The linker puts a prefix before the mangled name of a static kernel. */
static uint64_t key_of(const char *name, uint32_t registers)
{
    const char *mangled = strncmp(name, "__nv_", strlen("__nv_")) == 0 ? strstr(name, "__Z") : NULL;

    name = mangled ? mangled + 1 : name;
    return hash_bytes(name, strlen(name), registers) | UINT64_C(1) << 63;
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

static struct byte_run attributes_of_all(const struct cubin_view *cubin)
{
    Elf64_Shdr section;

    for (uint64_t i = 0; cubin_read_section(cubin, i, &section); i++)
        if (strcmp(cubin_string_at(cubin->section_names, section.sh_name), ".nv.info") == 0)
            return cubin_contents_of(cubin, i);
    return (struct byte_run){0};
}

static void read_needs(struct byte_run attributes, struct kernel_needs *needs, size_t count)
{
    struct cubin_attribute attribute;
    struct {
        uint32_t symbol, value;
    } entry;

    while (cubin_next_attribute(&attributes, &attribute)) {
        if (!read_at(attribute.data, 0, &entry, sizeof entry) || entry.symbol >= count)
            continue;
        if (attribute.kind == REGISTER_COUNT)
            needs[entry.symbol].registers =
                entry.value > FEWEST_REGISTERS ? entry.value : FEWEST_REGISTERS;
        else if ((attribute.kind == FRAME_SIZE || attribute.kind == STACK_SIZE) &&
                 entry.value <= BYTES_MASK && entry.value > needs[entry.symbol].bytes)
            needs[entry.symbol].bytes = entry.value;
    }
}

void locals_find_in(const void *bytes, size_t size)
{
    struct cubin_view cubin = {.whole = {bytes, bytes ? size : 0}};
    Elf64_Sym symbol;
    size_t count = cubin_open(&cubin) ? cubin.symbols.size / sizeof symbol : 0;
    struct kernel_needs *needs = count ? calloc(count, sizeof *needs) : NULL;

    if (!needs)
        return;
    read_needs(attributes_of_all(&cubin), needs, count);
    for (size_t i = 0; i < count; i++) {
        if (!needs[i].registers ||
            !read_at(cubin.symbols, i * sizeof symbol, &symbol, sizeof symbol))
            continue;

        const char *name = cubin_string_at(cubin.symbol_names, symbol.st_name);

        note(key_of(name, needs[i].registers), needs[i].bytes);
        note(key_of(name, ANY_REGISTERS), needs[i].bytes);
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

    uint64_t word = recall(key_of(kernel, registers));

    return (uint32_t)((word ? word : recall(key_of(kernel, ANY_REGISTERS))) & BYTES_MASK);
}
