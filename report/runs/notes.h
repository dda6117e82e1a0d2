/* What a report must admit: everything that was lost, cut, refused or not measured. */
#pragma once

#include "report/rules/verdict.h"

void notes_write(struct verdict *verdict, const struct model *model);
