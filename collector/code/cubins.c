#include "collector/code/cubins.h"

#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "common/util/peek.h"

#include <limits.h>
#include <stdlib.h>

enum { MOST_CUBINS = 1 << 13 };

/* A copy may take only a part of the room that is left, so that small ones always find some. */
enum { MOST_COPIED = 32 << 20, PART_OF_ROOM = 16 };

/* CUPTI finds a sampled instruction's line in the whole cubin, so level 3 copies any with lines. */
enum { MOST_COPIED_FOR_LINES = 256 << 20 };

/* Only ever added to, at the front, so it needs no lock. */
static struct cubin *_Atomic cubins;
static atomic_size_t copied_bytes;
static _Atomic uint32_t cubin_count;

static void copy_if_small(struct cubin *cubin)
{
    static const char section[] = ".debug_line";
    size_t size = cubin->bytes.size;

    cubin->has_lines =
        process.settings.level >= 3 && memmem(cubin->bytes.at, size, section, sizeof section);

    bool fits = cubin->has_lines ? copied_bytes + size <= MOST_COPIED_FOR_LINES
                                 : copied_bytes + size * PART_OF_ROOM <= MOST_COPIED;
    void *copy = fits ? malloc(size) : NULL;

    if (!copy)
        return;
    cubin->bytes.at = memcpy(copy, cubin->bytes.at, size);
    cubin->is_copy = true;
    copied_bytes += size;
}

static struct cubin *list_functions(struct byte_run bytes)
{
    struct cubin_view view = {.whole = bytes};
    size_t symbols, count = 0;
    struct function_needs *needs = cubin_open(&view) ? cubin_read_needs(&view, &symbols) : NULL;
    Elf64_Sym symbol;

    for (size_t i = 0; needs && i < symbols; i++)
        count += needs[i].registers != 0;

    struct cubin *cubin = calloc(1, sizeof *cubin + count * sizeof *cubin->functions);

    for (uint32_t i = 0; cubin && needs && cubin_read_symbol(&view, i, &symbol); i++)
        if (needs[i].registers)
            cubin->functions[cubin->count++] = (struct cubin_function){
                cubin_name_hash(cubin_string_at(view.symbol_names, symbol.st_name)), i,
                (uint32_t)symbol.st_size, needs[i]};
    free(needs);
    return cubin;
}

struct cubin *cubins_keep(const void *bytes, size_t size)
{
    if (!bytes || !size)
        return NULL;

    uint64_t hash = hash_bytes(bytes, size, 0);
    struct cubin *cubin = cubins;

    while (cubin && !(cubin->hash == hash && (cubin->is_copy || cubin->bytes.at == bytes)))
        cubin = cubin->next;
    if (cubin || cubin_count >= MOST_CUBINS)
        return cubin;
    cubin = list_functions((struct byte_run){bytes, size});
    if (!cubin)
        return NULL;
    cubin->number = ++cubin_count;
    cubin->hash = hash;
    cubin->bytes = (struct byte_run){bytes, size};
    copy_if_small(cubin);
    cubin->next = cubins;
    while (!atomic_compare_exchange_weak(&cubins, &cubin->next, cubin))
        continue;
    return cubin;
}

const struct cubin *cubins_with_crc(uint64_t crc)
{
    const struct cubin *cubin = cubins;

    while (cubin && cubin->crc != crc)
        cubin = cubin->next;
    return cubin;
}

const struct cubin_function *cubins_find_in(const struct cubin *cubin, uint64_t name)
{
    for (size_t i = 0; i < cubin->count; i++)
        if (cubin->functions[i].name == name)
            return &cubin->functions[i];
    return NULL;
}

/* Each file that uses a template has its own copy, which differs only in where its data lie. */
static bool is_alike(const struct cubin_function *one, const struct cubin_function *other)
{
    return one->size == other->size && one->needs.registers == other->needs.registers &&
           one->needs.local_bytes == other->needs.local_bytes;
}

/* A launch names no module. It has its code's registers, or more if that calls printf or the like.
 */
const struct cubin_function *cubins_find_kernel(uint64_t name, uint32_t registers,
                                                const struct cubin **cubin)
{
    const struct cubin_function *best = NULL;
    bool is_in_doubt = false;

    for (const struct cubin *each = cubins; each; each = each->next) {
        const struct cubin_function *function = cubins_find_in(each, name);
        bool was_exact = best && best->needs.registers == registers;

        if (!function || (registers && function->needs.registers > registers))
            continue;
        if (!best || (!was_exact && function->needs.registers == registers)) {
            best = function;
            *cubin = each;
            is_in_doubt = false;
        } else if (!was_exact || function->needs.registers == registers) {
            is_in_doubt |= !is_alike(function, best);
        }
    }
    return is_in_doubt ? NULL : best;
}

/* The memory is the driver's or the program's, and may have been freed or unmapped by now. */
static bool copy_safely(uint8_t *copy, struct byte_run bytes)
{
    struct peek_pipe pipe;
    bool is_whole = true;

    if (!peek_open(&pipe))
        return false;
    for (size_t at = 0; is_whole && at < bytes.size; at += PIPE_BUF) {
        size_t size = bytes.size - at < PIPE_BUF ? bytes.size - at : PIPE_BUF;

        is_whole =
            peek_through(&pipe, copy + at, &(struct iovec){(void *)(bytes.at + at), size}, 1);
    }
    peek_close(&pipe);
    return is_whole;
}

struct byte_run cubins_borrow(const struct cubin *cubin)
{
    if (cubin->is_copy)
        return cubin->bytes;

    size_t size = cubin->bytes.size;
    uint8_t *copy = malloc(size);

    if (copy && copy_safely(copy, cubin->bytes) && hash_bytes(copy, size, 0) == cubin->hash)
        return (struct byte_run){copy, size};
    free(copy);
    return (struct byte_run){0};
}

void cubins_give_back(const struct cubin *cubin, struct byte_run bytes)
{
    if (!cubin->is_copy)
        free((void *)bytes.at);
}
