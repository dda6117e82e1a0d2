/* Turns a trace's stacks into frames, and finds the user's own line in each. */
#pragma once

#include "report/input/catalog.h"
#include "report/symbols/binary.h"
#include "report/symbols/owners.h"

/* Stacks share their frames, so that one costs a pointer for each. */
struct frames {
    struct {
        const struct frame *const *at; /* innermost first */
        size_t count;
    } list;
};

#define FRAMES_EACH(item, frames)                                                                  \
    for (const struct frame *const *item##_at = (frames).list.at, *(item);                         \
         item##_at && item##_at < (frames).list.at + (frames).list.count && ((item) = *item##_at); \
         item##_at++)

struct location {
    const struct frame *frame; /* the user's, or the best there is; NULL with no stack */
    const char *through;       /* what the user called, if not CUDA itself */
    const char *library;       /* whose own business this is, if not the program's */
    bool is_framework;
    bool is_trial; /* a framework tries out kernels to choose among them; `library` says so too */
};

struct resolver {
    struct catalog *catalog;
    struct map places; /* struct raw_frame to its frames */
    VEC(const char *) warnings;
};

struct frames stacks_resolve(struct resolver *resolver, uint64_t stack);
struct location stacks_locate(struct arena *arena, const struct frames *frames);

/* What one native frame resolves to. */
const struct symbols *stacks_symbols(struct resolver *resolver, struct raw_frame raw);

/* The C library's _start, which is linked into the program but is not its code. */
bool frame_is_entry_point(const struct frame *frame);
bool frame_is_users(const struct frame *frame);

/* The user's frame that is `number` above the user's innermost, or NULL. */
const struct frame *frames_users(const struct frames *frames, size_t number);

/* "step, solver.cu:162", or with no line "step, solver+0x1a2b". */
const char *frame_label(struct arena *arena, const struct frame *frame);
const char *location_label(struct arena *arena, const struct location *location);
