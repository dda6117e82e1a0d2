/* The functions that a loaded module takes from others. The loader must have relocated it. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct import {
    const struct dl_phdr_info *module;
    const char *name;
    uintptr_t *slot; /* where the module keeps the function's address */
    size_t symbol;   /* its index among the module's */
};

void imports_visit(const struct dl_phdr_info *module,
                   void (*visit)(const struct import *import, void *argument), void *argument);

/* Those that it defines itself, and still calls through the loader. */
void imports_visit_own(const struct dl_phdr_info *module,
                       void (*visit)(const struct import *import, void *argument), void *argument);

/* Whether the loader will look for it only at its first call. */
bool imports_is_lazy(const struct import *import);

/* The library that it was linked against, if it asks for a version of that. Otherwise NULL. */
const char *imports_source(const struct import *import);

/* The name by which others link to a module, or "". */
const char *imports_soname(const struct dl_phdr_info *module);

/* What a module offers to others under this name, or 0. It needs a GNU hash table to be seen. */
uintptr_t imports_offered_by(const struct dl_phdr_info *module, const char *name);

/* Makes the module call this function instead. False if its memory cannot be written. */
bool imports_rebind(const struct import *import, uintptr_t function);
