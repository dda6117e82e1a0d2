/* A thread that reads, through NVML, the GPUs on which the program has made a context. */
#pragma once

#include <stdbool.h>

/* Any thread. NVML makes system calls that cuprof cannot list, so a filter may end the readings. */
void gauges_before_filter(bool kills_listed_calls);
