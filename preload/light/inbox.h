/* A queue of fixed size from any thread to one. Nobody ever waits at it. */
#pragma once

#include "preload/light/work.h"

enum { INBOX_SLOTS = 1 << 15 };

enum inbox_result { INBOX_QUEUED, INBOX_FILLING, INBOX_FULL };

/* INBOX_FILLING: it is queued, and has filled the first quarter, so the taker should be woken. */
enum inbox_result inbox_put(const struct light_work *work);

/* This gives the work its serial number. */
bool inbox_take(struct light_work *work);
