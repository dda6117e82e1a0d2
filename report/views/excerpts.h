/* The source lines around a frame, from a pack that carries them or else from the file itself. */
#pragma once

#include "report/replay/replay.h"

enum { EXCERPT_MARGIN = 3 };

struct excerpt {
    uint32_t first;          /* the number of the first line */
    VEC(const char *) lines; /* empty if the source is not at hand */
    bool is_outdated;        /* the file is here, but may not be the one that ran */
};

/* Only the user's own frames have one, and only files named as source code are opened. */
struct excerpt excerpt_of(struct arena *arena, const struct replay *replay,
                          const struct frame *frame);

/* The frame's own line without its indent, or NULL if it is not at hand. */
const char *excerpt_line(struct arena *arena, const struct replay *replay,
                         const struct frame *frame);
