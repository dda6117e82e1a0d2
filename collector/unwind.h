/* Native backtraces: libunwind's if it can be loaded, otherwise the C library's slower ones. */
#pragma once

/* Once, before any backtrace. */
void unwind_load(void);

/* Any thread. Returns the number of return addresses, innermost first. */
extern int (*unwind_backtrace)(void **addresses, int capacity);
