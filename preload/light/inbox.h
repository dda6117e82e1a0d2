/* A queue of fixed size from any thread to one. Nobody ever waits at it. */
#pragma once

#include "preload/light/work.h"

enum { INBOX_SIZE = 1 << 15 };

struct inbox_place {
    struct light_work *work; /* NULL if there is no room */
    uint64_t position, queued;
};

/* Work is written in place, and then posted. That gives it its serial number. */
struct inbox_place inbox_claim(void);
void inbox_post(struct inbox_place place);

bool inbox_take(struct light_work *work);

/* The taker's. It takes the page faults of the queue's first round, ahead of those who put. */
void inbox_prepare(void);
