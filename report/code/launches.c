#include "report/code/launches.h"

#include <string.h>

size_t launches_latest(const struct catalog *catalog, const char *symbol,
                       const struct record_shape *shape,
                       const struct record *launches[LAUNCHES_WALKED])
{
    size_t count = 0;

    for (size_t id = catalog->by_type[RECORD_ARGUMENTS].count; id && count < LAUNCHES_WALKED;
         id--) {
        const struct record *launch = catalog_get(catalog, RECORD_ARGUMENTS, id);
        const struct record_arguments *given = &launch->arguments;

        if (memcmp(given->grid, shape->grid, sizeof shape->grid) == 0 &&
            memcmp(given->block, shape->block, sizeof shape->block) == 0 &&
            strcmp(catalog_string_or(catalog, given->name, ""), symbol) == 0)
            launches[count++] = launch;
    }
    return count;
}
