#include "collector/cupti/parents.h"

#include "collector/code/cubin_file.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Each function has a section of attributes, named after it. */
#define ATTRIBUTES_OF ".nv.info."

struct parent {
    struct parent *next;
    size_t length;
    char name[];
};

/* Only ever added to, at the front, so it needs no lock. */
static struct parent *_Atomic parents;

static bool is_launcher(const struct cubin_view *cubin, uint64_t index)
{
    Elf64_Sym symbol;

    if (!cubin_read_symbol(cubin, index, &symbol) || symbol.st_shndx != SHN_UNDEF)
        return false;

    const char *name = cubin_string_at(cubin->symbol_names, symbol.st_name);

    return strstr(name, "LaunchDevice") || strstr(name, "GraphLaunch");
}

static bool reaches_launcher(const struct cubin_view *cubin, struct byte_run attributes)
{
    struct cubin_attribute attribute;
    uint32_t symbol;

    while (cubin_next_attribute(&attributes, &attribute))
        for (uint64_t i = 0; attribute.kind == ATTRIBUTE_EXTERNAL_SYMBOLS &&
                             read_at(attribute.data, i * sizeof symbol, &symbol, sizeof symbol);
             i++)
            if (is_launcher(cubin, symbol))
                return true;
    return false;
}

static void add(const char *name)
{
    size_t length = strlen(name);
    struct parent *parent = parents_include(name) ? NULL : malloc(sizeof *parent + length + 1);

    if (!parent)
        return;
    *parent = (struct parent){parents, length};
    memcpy(parent->name, name, length + 1);
    while (!atomic_compare_exchange_weak(&parents, &parent->next, parent))
        continue;
}

/* Returns whether there was any. */
static bool add_functions(const struct cubin_view *cubin, bool all)
{
    Elf64_Shdr section;
    bool has_found = false;

    for (uint64_t i = 0; cubin_read_section(cubin, i, &section); i++) {
        const char *name = cubin_string_at(cubin->section_names, section.sh_name);

        if (strncmp(name, ATTRIBUTES_OF, strlen(ATTRIBUTES_OF)) == 0 &&
            (all || reaches_launcher(cubin, cubin_contents_of(cubin, i)))) {
            add(name + strlen(ATTRIBUTES_OF));
            has_found = true;
        }
    }
    return has_found;
}

void parents_find_in(const void *bytes, size_t size)
{
    struct cubin_view cubin = {.whole = {bytes, bytes ? size : 0}};
    bool has_launcher = false;

    if (!cubin_open(&cubin))
        return;
    for (uint64_t i = 0; !has_launcher && i < cubin.symbols.size / sizeof(Elf64_Sym); i++)
        has_launcher = is_launcher(&cubin, i);
    /* The attributes are not documented. If they name no caller, any function may be one. */
    if (has_launcher && !add_functions(&cubin, false))
        add_functions(&cubin, true);
}

/* The linker puts a prefix before the name of a static kernel. */
bool parents_include(const char *kernel)
{
    const struct parent *parent = kernel ? parents : NULL;
    size_t length = parent ? strlen(kernel) : 0;

    for (; parent; parent = parent->next)
        if ((parent->length == length ||
             (parent->length > length && strncmp(parent->name, "__nv_", strlen("__nv_")) == 0)) &&
            strcmp(parent->name + parent->length - length, kernel) == 0)
            return true;
    return false;
}

bool parents_exist(void)
{
    return parents;
}
