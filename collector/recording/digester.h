/*
 * Starts the process that digests a folded trace. The program can neither wait for that
 * process nor gets a signal from it.
 */
#pragma once

#include <stdbool.h>

/* Once, on a thread of the program's. `tool` is kept. Returns NULL, or why none could start. */
const char *digester_prepare(const char *tool);

/* An orphan would come back to such a program as its child, so it gets no digester. */
bool digester_would_be_adopted(void);

/* One thread at a time, with all signals blocked. `fd` is the open trace. Returns false if another
 * try is of no use. */
bool digester_start(const char *trace, int fd);
