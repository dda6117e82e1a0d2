/*
 * Format 2 saved a digest's state under the names of C fields. This rewrites it as the records of
 * state.def, and is the only code that knows how the two differ.
 */
#pragma once

#include "report/input/catalog.h"

/* Leaves the catalog's state in today's form. Returns NULL, or what is wrong with it. */
const char *migration_update(struct catalog *catalog);
