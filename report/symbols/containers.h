/* The user's own containers, whose allocations belong to the lines that use them. */
#pragma once

#include "report/symbols/stacks.h"

enum { CONTAINERS_DEEPEST = 12 };

/*
 * How many of the user's frames, from the innermost, are the workings of a container. The next is
 * the line that uses it. It is 0 for a plain function, and at most CONTAINERS_DEEPEST.
 */
size_t containers_depth(const struct frames *frames);
