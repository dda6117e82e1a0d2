/* What a launch's stack says that its kernel was for. */
#pragma once

#include "report/symbols/stacks.h"

/* A framework's operator, or else a library's call; NULL if the program launched it itself. */
const char *operator_of(struct arena *arena, const struct frames *frames);
