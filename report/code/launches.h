/* The launches whose arguments a trace holds. */
#pragma once

#include "report/input/catalog.h"

enum { LAUNCHES_WALKED = 4 };

/* The latest RECORD_ARGUMENTS of a kernel in a shape. Returns how many were found. */
size_t launches_latest(const struct catalog *catalog, const char *symbol,
                       const struct record_shape *shape,
                       const struct record *launches[LAUNCHES_WALKED]);

/* The same, less those whose arguments repeat another's. */
size_t launches_distinct(const struct catalog *catalog, const char *symbol,
                         const struct record_shape *shape,
                         const struct record *launches[LAUNCHES_WALKED]);
