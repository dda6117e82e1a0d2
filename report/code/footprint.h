/* The bytes of global memory that one launch reads and writes, each counted once. */
#pragma once

#include "report/code/survey.h"

struct footprint {
    double least, most;
};

/* Returns false where addresses are loaded or worked out from data. One thread at a time. */
bool footprint_find(const struct survey *survey, struct footprint *footprint);
