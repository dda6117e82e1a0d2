/*
 * Tells apart pieces of Python code that were compiled under one file name, as a notebook's cells
 * may be. Any thread.
 */
#pragma once

#include "collector/stacks/python_objects.h"

/* Code that is made in a loop must not have a line for each round. The rest share this number. */
enum { PYTHON_MOST_CELLS = 100 };

/* False for the name of a module's source, which stands for one text. */
bool python_cells_may_share(const char *file, size_t length);

/* Whether a module's code, which `caller` runs, may be one of many under a source's name. */
bool python_cells_is_from_exec(const struct frame_reader *reader, uintptr_t code, uintptr_t caller);

/* The same whenever one text is compiled, wherever in memory its code then lies. */
uint64_t python_cells_fingerprint(const struct frame_reader *reader, uintptr_t code);

/* Counts from 1, in the order in which pieces of code are met at this line of the reader's file. */
unsigned python_cells_number(const struct frame_reader *reader, uint64_t line, const char *function,
                             uint64_t fingerprint);
