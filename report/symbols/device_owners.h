/* Whose code a source file of a kernel is. */
#pragma once

#include "report/symbols/owners.h"

enum owner device_owners_of(const char *path);
