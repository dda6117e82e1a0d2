/*
 * Adapters that see inside a framework. One that finds nothing that it knows records nothing, and
 * the report then shows what the driver saw. An adapter needs a row in frameworks.c unless it
 * enters by exported symbols alone.
 */
#pragma once

#include "common/arch/abi.h"

#include <link.h>

/* Any of the functions may be NULL. */
struct framework {
    /* When this library is loaded. */
    void (*prepare)(void);

    /* The program's dlsym for a name that starts with `prefix` goes here. */
    const char *prefix;
    void *(*look_up)(void *handle, const char *name);

    /* A library that was loaded later has been relocated, and has yet to run. */
    void (*on_start)(const struct dl_phdr_info *library);
};

void frameworks_prepare(void);
void frameworks_on_start(const struct dl_phdr_info *library);

/* The adapter that answers for this symbol, or NULL. It may run before any constructor. */
const struct framework *frameworks_find(const char *name);
