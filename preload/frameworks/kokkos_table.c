#include "preload/frameworks/kokkos_table.h"

#include "collector/stacks/modules.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_CODE_RANGES = 1024, PAGES_AT_ONCE = 256 };

static struct dl_phdr_info core;
static struct kokkos_table table;

/* Every variable of the module's that held a function's address. */
static struct saved_pointers {
    struct code_range {
        uintptr_t start, size;
    } code[MOST_CODE_RANGES];
    size_t ranges, count, capacity;
    uintptr_t lowest;
    struct kokkos_slot *pointers;
} * saved;

static bool (*is_wanted)(const void *callback);

void kokkos_table_expect_in(const struct dl_phdr_info *module)
{
    core = *module;
}

__attribute__((no_sanitize("address"))) static void
visit_words(uintptr_t from, uintptr_t to, void (*visit)(void **place, void *value))
{
    for (void **place = (void **)from; (uintptr_t)(place + 1) <= to; place++)
        if (*place)
            visit(place, *place);
}

/* A program may have gigabytes of static arrays, but pages that nothing has touched hold nothing.
 */
static void visit_segment(uintptr_t start, uintptr_t end, void (*visit)(void **place, void *value))
{
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE), first = start & ~(size - 1);
    unsigned char is_resident[PAGES_AT_ONCE];
    bool is_known = false;

    for (uintptr_t page = first; page < end; page += size) {
        size_t index = (page - first) / size % PAGES_AT_ONCE, most = PAGES_AT_ONCE * size;

        if (!index)
            is_known =
                mincore((void *)page, end - page < most ? end - page : most, is_resident) == 0;
        if (!is_known || is_resident[index] & 1)
            visit_words(page, page + size < end ? page + size : end, visit);
    }
}

static void visit_variables(void (*visit)(void **place, void *value))
{
    int error = errno;

    for (const ElfW(Phdr) *part = core.dlpi_phdr; part < core.dlpi_phdr + core.dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && (part->p_flags & PF_W))
            visit_segment(core.dlpi_addr + part->p_vaddr,
                          core.dlpi_addr + part->p_vaddr + part->p_memsz, visit);
    errno = error;
}

static int note_code(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++) {
        uintptr_t start = module->dlpi_addr + part->p_vaddr;

        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X) || saved->ranges == MOST_CODE_RANGES)
            continue;
        saved->code[saved->ranges++] = (struct code_range){start, part->p_memsz};
        if (!saved->lowest || start < saved->lowest)
            saved->lowest = start;
    }
    return 0;
}

static bool is_code(uintptr_t address)
{
    enum { ADDRESS_BITS = 52 };

    for (size_t i = 0; address >= saved->lowest && !(address >> ADDRESS_BITS) && i < saved->ranges;
         i++)
        if (address - saved->code[i].start < saved->code[i].size)
            return true;
    return false;
}

static void save_if_code(void **place, void *value)
{
    if (!is_code((uintptr_t)value))
        return;
    if (saved->count == saved->capacity) {
        size_t capacity = 2 * saved->capacity + 256;
        struct kokkos_slot *larger = reallocarray(saved->pointers, capacity, sizeof *larger);

        if (!larger)
            return;
        saved->pointers = larger;
        saved->capacity = capacity;
    }
    saved->pointers[saved->count++] = (struct kokkos_slot){place, value};
}

void kokkos_table_save(void)
{
    saved = calloc(1, sizeof *saved);
    if (!saved)
        return;
    dl_iterate_phdr(note_code, NULL);
    visit_variables(save_if_code);
}

static void add_if_wanted(void **place, void *value)
{
    if (table.count == KOKKOS_MOST_SLOTS || !is_code((uintptr_t)value) || !is_wanted(value))
        return;

    struct kokkos_slot *slot = &table.slots[table.count++];

    slot->place = place;
    for (size_t i = 0; i < saved->count; i++)
        if (saved->pointers[i].place == place)
            slot->former = saved->pointers[i].former;
}

struct kokkos_table *kokkos_table_find(bool (*is_answer)(const void *callback))
{
    if (!saved)
        return NULL;
    is_wanted = is_answer;
    visit_variables(add_if_wanted);
    free(saved->pointers);
    free(saved);
    saved = NULL;
    return &table;
}

struct kokkos_table *kokkos_table_found(void)
{
    return &table;
}

bool kokkos_table_is_beside(const void *variable)
{
    return table.count && modules_segment_at(&core, PT_LOAD, (uintptr_t)variable);
}
