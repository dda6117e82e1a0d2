/* The operations of a step's products, and their speed beside the GPU's peak. */
#pragma once

#include "report/tables/table.h"

/* Adds its figures to the table of the steps. */
void step_speed_put(struct table *table, const struct model *model);

/* ", 41 TFLOP/s of 67", or "" if products are too little of a step to stand for its speed. */
const char *step_speed_words(struct arena *arena, const struct model *model);
