/*
 * Functions that stand in for those of cuBLAS, cuDNN, cuFFT, NCCL and MPI. None is exported, so a
 * program that looks for these libraries finds only what it has. Each is tied to one function of
 * one loaded copy, since a process may hold several versions. Any thread.
 */
#pragma once

#include "preload/libraries/library_call.h"

#include <link.h>

/* The row of functions.def or exchanges.def with this name, or NULL. */
const struct library_function *stand_ins_function(const char *name);

/* The stand-in for `library`'s version of the function, or 0 if it can have none. */
uintptr_t stand_ins_bind(const struct library_function *function, uintptr_t address,
                         const struct dl_phdr_info *library);
