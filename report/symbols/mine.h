/* The packages, folders and libraries that --mine and CUPROF_MINE count as the user's own. */
#pragma once

#include "report/symbols/owners.h"
#include "report/util/arena.h"

struct mine {
    const char *text; /* the patterns' forms, a line each: what a digest keeps */
    VEC(const char *) forms;
};

/* Before any trace is read. One text may list several patterns. False if it holds none. */
bool mine_ask_for(const char *text);

/* What the variable and the options have asked for. Any thread. */
const struct mine *mine_asked(void);

/* `text` is that of an earlier one, or NULL for no patterns. */
const struct mine *mine_from_text(struct arena *arena, const char *text);

/* Whether a pattern names this library, or a package or folder that holds it. */
bool mine_has_module(const struct mine *mine, const char *path);

/* For a frame whose owner has been identified. Any thread. */
bool mine_has_frame(const struct mine *mine, const struct frame *frame);

/* Notes a stack's packages, to suggest them for a pattern that matches nothing. Any thread. */
void mine_note_packages(const struct frame *frames, size_t depth);

/* At the end of a command: complains of each pattern that no frame has matched. */
void mine_tell_unmatched(void);
