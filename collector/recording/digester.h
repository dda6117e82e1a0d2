/*
 * Starts the process that digests a trace under --keep. The program can neither wait for that
 * process nor gets a signal from it.
 */
#pragma once

#include <stdbool.h>

/* Once, on a thread of the program's. `tool` is kept. Returns NULL, or why none could be started.
 */
const char *digester_prepare(const char *tool);

/* One thread at a time, with all signals blocked. */
void digester_start(const char *trace);
