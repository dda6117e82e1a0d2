/* What the page adds where a kernel's short name stands: its full name, and its launching lines. */
#pragma once

#include "report/views/page/dictionary.h"

/* A process's kernels by their short names. */
struct named_kernels {
    const struct model *model; /* NULL if there is no process to ask */
    const char *whose;         /* such as " in rank 3", or "" */
    struct map by_name;
};

struct named_kernels launches_index(struct arena *arena, const struct model *model,
                                    const char *whose);

/* NULL if the name is no kernel's. */
const struct kernel *launches_kernel(const struct named_kernels *kernels, const char *name);

/* A row's attributes, unless one line made all the kernel's launches. */
void launches_write(struct page *page, const struct named_kernels *kernels,
                    const struct kernel *kernel);
