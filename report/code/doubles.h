/* Whether a kernel's arithmetic on doubles has to do with doubles in memory. Any thread. */
#pragma once

#include "report/code/functions.h"

enum double_mark {
    MARK_NONE,
    MARK_DATA,  /* computes on a double that came from memory, or stores one that was computed */
    MARK_TABLE, /* loads from a module's own table, as the maths library does */
    MARK_SUM, /* adds to a double that a loop carries or a warp shares, or widens a term for that */
};

/* `marks` has one for each instruction, and starts as zeros. */
void doubles_mark(const struct gpu_function *function, enum double_mark *marks);
