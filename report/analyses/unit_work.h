/* The shares of the integer, float and double units that a kernel's instructions must take. */
#pragma once

#include "report/analyses/expectations.h"

/* Narrows those of the ranges of which something is known. */
void unit_work_narrow(const struct expectations *from, const struct catalog *catalog,
                      const struct kernel *kernel, struct share_range shares[GAUGES]);
