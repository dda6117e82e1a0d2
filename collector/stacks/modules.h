/* Turns addresses into (module, offset) pairs, which stay true after the process has gone. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Any thread. `module[i]` becomes an id, or 0; `address[i]` becomes an offset if it has one. */
void modules_locate(uintptr_t *address, uint32_t *module, size_t count);

/* Whether `match` returns 1 for a module, in the order of loading. It must not lock or allocate. */
bool modules_search(int (*match)(struct dl_phdr_info *module, size_t size, void *argument),
                    void *argument);

/* The path of a loaded library whose file name starts with `prefix`, or NULL. The caller frees it.
 */
char *modules_find_loaded(const char *prefix, const char *except_path);

/* Describes the module that holds `address`. The caller must know that it stays loaded. */
bool modules_find_holder(uintptr_t address, struct dl_phdr_info *module);

/* The module's segment of this type that holds `address`, or NULL. */
const ElfW(Phdr) *
    modules_segment_at(const struct dl_phdr_info *module, uint32_t type, uintptr_t address);

/* Changes whenever a library may have been unloaded, which frees its addresses for another. */
uint64_t modules_generation(void);
void modules_unloaded(void);
