/* What the report must admit about the calls of cuBLAS, cuDNN and cuFFT. */
#pragma once

#include "report/rules/verdict.h"

void product_notes_write(struct verdict *verdict, const struct model *model);
