/* Saves a replay and its listener for a digest, and takes them up again from one. */
#pragma once

#include "report/replay/replay.h"

/* Into `carry`, which must be saving. */
void resume_save(struct replay *replay, struct carry *carry);

/*
 * Loads the catalog's digest. Totals cannot be cut, so with a cut it loads only what a replay keeps
 * even outside one, and moves the cut's start past the digest. `enter` then gets each allocation
 * that is live. Returns NULL, or what is wrong; the replay is then left empty.
 */
const char *resume_load(struct replay *replay,
                        void (*enter)(struct replay *replay, const struct allocation *allocation));
