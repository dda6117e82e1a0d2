/*
 * The inlined calls that led to an instruction in a kernel, from the line tables that a trace
 * holds. One thread at a time.
 */
#pragma once

#include "report/symbols/stacks.h"

struct inlined_calls {
    struct map files; /* so that frames in one file have one pointer to its path */
    size_t table_bytes;
    bool has_warned;
};

/*
 * The instruction's own line, then the line of each call. No frames if it has no line. Frames have
 * no function: nvlink joins the names of several files without moving what refers to them.
 */
struct frames inlined_frames(struct inlined_calls *calls, struct resolver *resolver,
                             const struct record_instruction *instruction);

/* The same for any offset in a kernel, sampled or not. */
struct frames inlined_frames_at(struct inlined_calls *calls, struct resolver *resolver,
                                uint64_t line_table, uint64_t offset);

/* The first frame of the user's above the instruction's own, or NULL. */
const struct frame *inlined_caller(const struct frames *frames);
