/* The texts, frames and stacks that a job keeps of its ranks. What ranks share is kept once. */
#pragma once

#include "report/replay/lines.h"

struct keepsakes {
    struct arena *arena;
    struct map texts, frames, stacks, lines;
    struct frame_table table;
    size_t line_count;
};

const char *keepsakes_text(struct keepsakes *kept, const char *text, size_t length);

/* Each of these takes a struct whose own pointers are to keepsakes. A frame gives its index. */
uint32_t keepsakes_frame(struct keepsakes *kept, const struct frame *frame);
const struct line *keepsakes_line(struct keepsakes *kept, const struct line *line);
const struct stack *keepsakes_stack(struct keepsakes *kept, const struct line *line,
                                    const uint32_t *frames, uint32_t depth);
