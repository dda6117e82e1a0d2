/* Whether a report would tell more if the program had been built with debug information. */
#pragma once

#include "report/analyses/model.h"

bool debug_info_is_missed(const struct model *model);
