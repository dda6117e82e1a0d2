/*
 * The part of the run that is recorded. The window is open when every condition holds: the time
 * is within --delay and --duration, the program has not stopped the recording, and the --range,
 * if there is one, is open in some thread. Any thread, also before the recorder opens.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool window_is_open(uint64_t now);

void window_set_started(bool started);
void window_enter_range(void);
void window_leave_range(void);

/* Records the edges that the passing of time has caused. */
void window_update(void);

void window_after_fork(void);
