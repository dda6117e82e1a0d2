/* What the first screen says of leading kernels that no finding explains. A hint has no price. */
#pragma once

#include "report/runs/profile.h"

struct hot_line {
    double share; /* of the kernel's samples */
    const char *place, *words;
    const struct frame *frame; /* NULL with no line information */
};

struct kernel_hint {
    const char *words;
    const struct kernel *kernel;
    VEC(struct hot_line) lines;
};

struct kernel_hints {
    VEC(struct kernel_hint) list;
};

struct kernel_hints kernel_hints_of(struct arena *arena, const struct profile *profile);
