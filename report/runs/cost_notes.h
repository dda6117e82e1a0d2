/* Notes on what measuring cost the run, and on what a cheaper way of measuring left uncertain. */
#pragma once

#include "report/rules/verdict.h"

void cost_notes_write(struct verdict *verdict, const struct model *model);
