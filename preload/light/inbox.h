/* A queue of fixed size from any thread to one. Nobody ever waits at it. */
#pragma once

#include "preload/light/work.h"

enum { INBOX_SIZE = 1 << 15 };

/* Gives the work its serial number, and returns how many are now queued; 0 if there is no room. */
uint64_t inbox_put(const struct light_work *work);

bool inbox_take(struct light_work *work);

/* The taker's. It takes the page faults of the queue's first round, ahead of those who put. */
void inbox_prepare(void);
