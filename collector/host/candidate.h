/* Tells a program that may go on to use CUDA from a shell or a tool, before it has done anything.
 */
#pragma once

#include <stdbool.h>

bool candidate_may_use_cuda(void);
