/*
 * Adapters that see inside a framework. One that finds nothing that it knows records nothing, and
 * the report then shows what the driver saw. An adapter needs a row in frameworks.c unless it
 * enters by exported symbols alone.
 */
#pragma once

#include "common/arch/abi.h"

/* Either function may be NULL. */
struct framework {
    /* When this library is loaded. */
    void (*prepare)(void);

    /* The program's dlsym for a name that starts with `prefix` goes here. */
    const char *prefix;
    void *(*look_up)(void *handle, const char *name);
};

void frameworks_prepare(void);

/* The adapter that answers for this symbol, or NULL. It may run before any constructor. */
const struct framework *frameworks_find(const char *name);
