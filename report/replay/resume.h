/* Saves a replay for a digest, and takes it up again from one. */
#pragma once

#include "report/replay/replay.h"

/* Carries the listener's state: all of it, or only what holds outside a cut too. */
typedef void listener_carrier(void *context, struct carry *carry, bool has_totals);

/* Into `carry`, which must be saving. */
void resume_save(struct replay *replay, listener_carrier *carry_listener, struct carry *carry);

/*
 * Loads the catalog's digest. Totals cannot be cut, so with a cut it loads none, moves the cut's
 * start past the digest, and plays the live allocations. Returns NULL, or what is wrong; the replay
 * is then left empty, and the listener must forget what it has loaded.
 */
const char *resume_load(struct replay *replay, listener_carrier *carry_listener);
