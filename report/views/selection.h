/* Which tables say something about a run. The default text has only those. */
#pragma once

#include "report/tables/table.h"

bool selection_has(const struct section *section, const struct profile *profile);

/* A framework's run has several tables of the same time, so each gets fewer rows. */
bool selection_is_short(const struct section *section, const struct profile *profile);

/* Whether a table's rows are parts of a whole, so that a tiny one says nothing. */
bool selection_trims(const struct section *section);
