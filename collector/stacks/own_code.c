#include "collector/stacks/own_code.h"

#include "collector/recording/hash.h"
#include "collector/stacks/likely.h"
#include "collector/stacks/modules.h"
#include "collector/stacks/stack.h"

#include <stdlib.h>
#include <string.h>

enum { IS_CALLING = 1, IS_NOT_CALLING };

static bool is_installed(const char *path)
{
    static const char *const folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};
    static const char *const parts[] = {"/site-packages/", "/dist-packages/", "/lib-dynload/",
                                        "/libcuda.so",     "/libcudart.so",   "/libcublas",
                                        "/libcudnn",       "/libffi.so",      "/libstdc++.so"};

    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (strncmp(path, folders[i], strlen(folders[i])) == 0)
            return true;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (strstr(path, parts[i]))
            return true;
    return false;
}

static bool program_is_interpreter(void)
{
    char *library = modules_find_loaded("libpython", NULL);
    bool is_separate = library;

    free(library);
    return !is_separate;
}

static bool has_own_code(const uintptr_t *addresses, size_t depth)
{
    struct dl_phdr_info module = {0};

    for (size_t i = 0; i < depth; i++) {
        if (modules_segment_at(&module, PT_LOAD, addresses[i]) ||
            !modules_find_holder(addresses[i], &module) ||
            modules_segment_at(&module, PT_LOAD, (uintptr_t)own_code_is_calling))
            continue;
        if (!*module.dlpi_name)
            return !program_is_interpreter();
        if (strstr(module.dlpi_name, "/libpython"))
            return false;
        if (!is_installed(module.dlpi_name))
            return true;
    }
    return false;
}

bool own_code_is_calling(void)
{
    uintptr_t addresses[UNWIND_DEPTH];

    if (!stack_begin_unwinding())
        return true;

    size_t depth = (size_t)unwind_backtrace((void **)addresses, UNWIND_DEPTH);
    uint64_t key = hash_bytes(addresses, depth * sizeof *addresses, modules_generation());
    struct likely_call known = likely_find(key);

    /* Many lines of a script share one native stack. */
    if (!known.note) {
        known.note = has_own_code(addresses, depth) ? IS_CALLING : IS_NOT_CALLING;
        likely_keep(known);
    }
    stack_end_unwinding();
    return known.note == IS_CALLING;
}
