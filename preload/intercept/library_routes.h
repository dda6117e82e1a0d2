/*
 * Leads a program's calls of cuBLAS, cuDNN, cuFFT, NCCL and MPI to their stand-ins. Only what would
 * certainly have reached one of those shared libraries is redirected. Any thread.
 */
#pragma once

#include "collector/stacks/imports.h"

/* For the modules that the process started with, once the settings are known. */
void library_routes_prepare(void);
bool library_routes_are_open(void);

/* The stand-in for an import, or 0. */
uintptr_t library_routes_for_import(const struct import *import);

/* Whether library_routes_look_up can take the place of this call of dlsym. */
bool library_routes_answer(void *handle, const char *name);
void *library_routes_look_up(void *handle, const char *name);
