/* Notes on the state of the GPUs: a lowered clock, and other processes. */
#pragma once

#include "report/rules/verdict.h"

void gpu_notes_write(struct verdict *verdict, const struct model *model);
