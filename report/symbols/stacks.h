/* Turns a trace's stacks into frames, and finds the user's own line in each. */
#pragma once

#include "report/input/catalog.h"
#include "report/symbols/binary.h"
#include "report/symbols/mine.h"
#include "report/util/side_table.h"

struct frame_table {
    VEC(const struct frame *) list;
};

/* Stacks share their frames, so that one costs a byte or two for each. Innermost first. */
struct frames {
    const struct frame_table *table;
    const uint8_t *indexes; /* little-endian, of `width` bytes each */
    uint32_t count, width;
};

static inline const struct frame *frames_at(const struct frames *frames, size_t depth)
{
    const uint8_t *bytes = frames->indexes + depth * frames->width;
    size_t index = 0;

    for (size_t i = frames->width; i-- > 0;)
        index = index << 8 | bytes[i];
    return frames->table->list.at[index];
}

#define FRAMES_EACH(item, frames)                                                                  \
    for (size_t item##_depth = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (const struct frame *(item);                                                           \
             item##_depth < (frames).count && ((item) = frames_at(&(frames), item##_depth));       \
             item##_depth++)

struct location {
    const struct frame *frame;  /* the user's, or the best there is; NULL with no stack */
    const struct frame *inside; /* of a package that drives a framework for that line, or NULL */
    const char *through;        /* what the user called, if not CUDA itself */
    const char *library;        /* whose own business this is, if not the program's */
    bool is_framework;
    bool is_trial; /* a framework tries out kernels to choose among them; `library` says so too */
};

struct resolver {
    struct catalog *catalog;
    SIDE_TABLE(struct code_place) places; /* by the index of a frame in the catalog */
    struct frame_table table;
    const struct mine *mine; /* NULL until it is needed */
    VEC(const char *) warnings;
};

const struct mine *stacks_mine(struct resolver *resolver);

/* A digest's totals are by line, so its patterns hold for the whole trace. Before any stack. */
void stacks_adopt_mine(struct resolver *resolver, const char *text);

struct frames stacks_resolve(struct resolver *resolver, const struct stack_definition *stack);

/* Of these indexes into the resolver's table. */
struct frames stacks_frames(struct resolver *resolver, const size_t *indexes, size_t count);
struct location stacks_locate(struct arena *arena, const struct frames *frames);

/* What one native frame resolves to. */
const struct symbols *stacks_symbols(struct resolver *resolver, struct raw_frame raw);

/* The C library's _start, which is linked into the program but is not its code. */
bool frame_is_entry_point(const struct frame *frame);
bool frame_is_users(const struct frame *frame);

/* Whether this is a part of some frame's function or file. */
bool frames_mention(const struct frames *frames, const char *part);

/* The user's frame that is `number` above the user's innermost, or NULL. */
const struct frame *frames_users(const struct frames *frames, size_t number);

/* If the user's line calls an installed package itself: the innermost frame of any. Else NULL. */
const struct frame *frames_in_package(const struct frames *frames);

/* "step, solver.cu:162", or with no line "step, solver+0x1a2b". */
const char *frame_label(struct arena *arena, const struct frame *frame);

/* The label of the location's frame, with the package's line beside it if it has one. */
const char *location_place(struct arena *arena, const struct location *location);
const char *location_label(struct arena *arena, const struct location *location);
