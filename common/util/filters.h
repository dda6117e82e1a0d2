/*
 * Which system calls the seccomp filters of this process would answer by killing it. cuprof goes
 * without those. An inherited filter is tried in a child, and one that the program installs is
 * read. Under a filter that cuprof has learned of in neither way, only the common calls are made.
 */
#pragma once

#include "common/util/filter_calls.h"

/* Passes what is known on to the programs that this one starts. Set only under a filter. */
#define VARIABLE_FILTERS "CUPROF_INTERNAL_FILTERS"

/* In the wrapper, which forks anyway. */
void filters_try(void);

/* As the library loads, while the process has one thread. */
void filters_inherit(void);

/*
 * Whether the calling thread would survive this call, one of filter_calls.h. It may still fail.
 * For an uncommon call this reads a file in /proc. Any thread; it neither allocates nor sets errno.
 */
bool filters_allow(long number);

/* Before a filter that kills for these calls is installed, and again if that has failed. The count
 * is of cuprof's threads. */
void filters_add(syscall_set fatal, unsigned own_threads);
void filters_take_back(unsigned own_threads);
