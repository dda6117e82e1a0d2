/*
 * Libraries that the program opens as it runs. One opened with RTLD_DEEPBIND finds the driver and
 * the C library ahead of cuprof's hooks of them, and any may bring a second copy of CUPTI. Just
 * those imports are bound anew, so every other symbol resolves as the program asked. Any thread.
 */
#pragma once

#include <stdbool.h>

/* False until this library's constructors run. It may be called before any has. */
bool late_modules_are_watched(void);

/* Before a lookup in a library: binds it now if it could not be reached as it was opened. */
void late_modules_catch_up(void *handle);
