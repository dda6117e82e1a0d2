/* A queue of fixed size from any thread to one. Nobody ever waits at it. */
#pragma once

#include "preload/light/work.h"

/* In cache lines. A repeated, untimed launch takes one, and no work more than two. */
enum { INBOX_LINES = 1 << 16 };

enum inbox_result { INBOX_QUEUED, INBOX_FILLING, INBOX_FULL };

/* INBOX_FILLING: it is queued, and has filled the first quarter, so the taker should be woken. */
enum inbox_result inbox_put(const struct light_work *work);

/* This gives the work its serial number. */
bool inbox_take(struct light_work *work);

/* The taker's. It takes the page faults of the queue's first round, ahead of those who put. */
void inbox_prepare(void);
