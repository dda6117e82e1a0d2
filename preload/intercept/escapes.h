/*
 * Threads that leave a hook without returning from it: by siglongjmp from a signal handler, or by
 * being cancelled. Such a thread still counts as inside, so its calls reach the driver unseen.
 */
#pragma once

#include <stdbool.h>

/* At a thread's first hook. */
void escapes_watch_thread(void);

/*
 * For a call that arrives, with this stack frame, while its thread counts as inside a hook. Returns
 * true, after cleaning up, if that hook is certainly gone; false if the call may be nested in it.
 */
bool escapes_recover(const void *frame);
