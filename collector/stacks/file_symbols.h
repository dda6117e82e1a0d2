/* The symbols that a loaded module does not export, which only its file lists. */
#pragma once

#include <link.h>
#include <stddef.h>
#include <stdint.h>

struct loaded_symbol {
    uintptr_t address;
    size_t size;
};

/*
 * Visits those whose names hold `part` near their start, as C++'s hold their class, and that lie in
 * the module's memory. The file may have been replaced since it was loaded, so check what is there.
 */
void file_symbols_visit(const struct dl_phdr_info *module, const char *part,
                        void (*visit)(const char *name, struct loaded_symbol symbol,
                                      void *argument),
                        void *argument);
