/*
 * Finds when timed work ends without ever holding up a channel (see channels.h), for runs that did
 * not ask for events. A query holds none, and nor does an event that takes no time stamp, so the
 * host watches one of those. An event with a stamp follows the work only just before the stream's
 * next kernel or memset, which holds the channel anyway. Any thread.
 */
#pragma once

#include "preload/light/work.h"

#include <cuda.h>

/*
 * Before all work. `waits_in_channel` is for work that itself holds the channel until the stream's
 * earlier work has ended. Other work may be able to pass that, and an event would keep it from
 * doing so.
 */
void endings_before_work(CUstream stream, uint64_t context, bool waits_in_channel);

/* Whether a timer's first event can go before such work. */
bool endings_allow_start(CUstream stream, bool waits_in_channel);

/* In place of timers_stop. It waits for short work to end, if that has begun. */
bool endings_watch(const struct light_work *work, CUstream stream);

/* Before timers are read: settles those whose work has ended. */
void endings_look(void);

void endings_stop(uint64_t patience_ns);
