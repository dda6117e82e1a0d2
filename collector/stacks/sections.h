/* The sections of a loaded module, which only its file lists. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct loaded_section {
    const void *start; /* NULL if there is none */
    size_t size;
};

struct loaded_section sections_find(const struct dl_phdr_info *module, const char *name);
bool sections_hold(struct loaded_section section, const char *text);
