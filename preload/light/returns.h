/*
 * When a repeated launch's call returned. While a thread's calls never stall, the clock is read
 * after a sample of them, and the rest are taken to last as long. Any thread, for itself.
 */
#pragma once

#include <stdint.h>

/* Right after the call. */
uint64_t returns_time(uint64_t called);
