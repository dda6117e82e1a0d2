/*
 * dlmopen gives a plugin a driver and a C library of its own, which share nothing with those that
 * cuprof uses. Its CUDA calls cannot be recorded, so cuprof says that they are missing. Any thread.
 */
#pragma once

#include <stdbool.h>

/* Returns whether this library is in another of the loader's namespaces. */
bool other_namespaces_note(void *handle);

/* The namespace's driver may go with this library. */
void other_namespaces_before_close(void *handle);
