/*
 * Keeps libunwind away from the program's descriptors.
 *
 * To learn whether an address is readable, libunwind writes a byte from it into a pipe that it
 * keeps open. If the program closes that pipe and opens files under the same numbers, libunwind
 * reads from one and writes into the other. Checking the pipe before each backtrace would cost
 * more than the backtrace, so libunwind's imports are pointed at versions that need no pipe.
 */
#pragma once

#include <stdbool.h>

/* `library` was opened with RTLD_NOW. Returns false if it must not be used. */
bool unwind_guard(void *library);
