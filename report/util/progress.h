/* A progress bar on standard error, shown only on a terminal and only once reading takes long. */
#pragma once

#include <stdint.h>

void progress_begin(uint64_t total);

/* Any thread. */
void progress_advance(uint64_t amount);
void progress_end(void);
