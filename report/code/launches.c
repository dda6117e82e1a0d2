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

static bool is_among(const struct record *const *launches, size_t count,
                     const struct record *launch)
{
    for (size_t i = 0; i < count; i++)
        if (launches[i]->size == launch->size &&
            (!launch->size || memcmp(launches[i]->data, launch->data, launch->size) == 0))
            return true;
    return false;
}

size_t launches_distinct(const struct catalog *catalog, const char *symbol,
                         const struct record_shape *shape,
                         const struct record *launches[LAUNCHES_WALKED])
{
    size_t found = launches_latest(catalog, symbol, shape, launches), count = 0;

    for (size_t i = 0; i < found; i++)
        if (!is_among(launches, count, launches[i]))
            launches[count++] = launches[i];
    return count;
}
