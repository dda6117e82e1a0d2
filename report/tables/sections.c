#include "report/tables/table.h"

#include <strings.h>

const struct section section_table[] = {
#define SECTION(name, key, source, function, flags) {name, key, flags, .of_##source = (function)},
#include "report/tables/sections.def"
#undef SECTION
    {0},
};

const struct section *section_find(const char *name)
{
    for (const struct section *section = section_table; section->name; section++)
        if (strcasecmp(section->name, name) == 0 ||
            (!section->of_job && !(section->flags & INLINE) && strcasecmp(section->key, name) == 0))
            return section;
    return NULL;
}
