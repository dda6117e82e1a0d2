/*
 * Level 3: the arguments of a few launches of each kernel, with which the report works out the
 * addresses that a warp asks for. Any thread.
 */
#pragma once

#include "preload/light/work.h"

/* After the launch has succeeded. */
void arguments_sample(const struct light_launch *launch, void **parameters, void **extra);
