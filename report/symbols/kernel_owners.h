/* Whose a kernel is, as far as its demangled name tells. */
#pragma once

#include <stdbool.h>

/* Whether it exchanges data with other ranks, and so runs until the last of them has joined it. */
bool kernel_owners_communicates(const char *name);
