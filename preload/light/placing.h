/*
 * Gives each piece of work its start and duration, and writes its record. Timed work has them from
 * its events. The rest is laid out between those, and between waits that have returned. One thread,
 * unless a function says otherwise.
 */
#pragma once

#include "preload/light/work.h"

enum placing_haste {
    PLACE_SETTLED, /* hold back what a later timing could still correct */
    PLACE_FINISHED,
    PLACE_FOR_GOOD, /* and give up on what is still running */
};

void placing_add(const struct light_work *work);
void placing_write(enum placing_haste haste);

/* Writes the record now, from the estimate alone. Any thread. */
void placing_write_alone(const struct light_work *work);
