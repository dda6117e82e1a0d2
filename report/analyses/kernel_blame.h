/* What blame.h finds for one kernel. */
#pragma once

#include "report/code/warp_walk.h"
#include "report/replay/replay.h"

/* In each multiprocessor. One issues an instruction a cycle. */
enum { BLAME_SCHEDULERS = 4 };

/* What a line's warps spend their time on. */
enum expense {
    EXPENSE_OTHER,
    EXPENSE_LOADS,
    EXPENSE_STORES,
    EXPENSE_ATOMICS,
    EXPENSE_SHARED,
    EXPENSE_LOCAL,
    EXPENSE_CONSTANTS,
    EXPENSE_TEXTURES,
    EXPENSE_BARRIER,
    EXPENSE_FENCE,
    EXPENSE_SHUFFLES,
    EXPENSE_DOUBLES,
    EXPENSE_SPECIAL,
    EXPENSE_TENSOR,
    EXPENSE_ARITHMETIC,
    EXPENSE_CHAINS, /* of arithmetic that needs its own last result */
    EXPENSE_BRANCHES,
    EXPENSE_FETCHING,
    EXPENSES,
};

/* The user's innermost line, or with no line information one instruction. */
struct blamed_line {
    const struct frame *frame; /* NULL with no line information */
    struct frames frames;      /* of `hottest` */
    uint32_t hottest;          /* the index of the instruction with most blame */
    double share, by_expense[EXPENSES];
    double rate, lane_rate; /* of the instructions that a walk reached; and times their lanes */
};

struct blamed_instruction {
    double share; /* of the kernel's samples */
    double rate;  /* how often a warp runs it, for each cycle of a multiprocessor */
    struct blamed_line *line;
};

struct kernel_blame {
    const struct kernel *kernel;
    const struct gpu_function *function;
    const struct record_shape *shape; /* the kernel's main one */
    const struct record_device *device;
    uint64_t samples;
    uint64_t issuing_samples; /* on which the instructions' rates rest; 0 if on the walks */
    double issue_share; /* of a multiprocessor's issue slots. 0 if unknown, and then so are rates */
    double shared_idle_share; /* in which a scheduler idled for shared memory or its queue */
    double resident_warps;    /* on a multiprocessor that has any */
    double cycles_per_ns;     /* of all such multiprocessors together; 0 if unknown */
    double warp_rate;         /* warps that start, for each cycle of a multiprocessor */
    struct blamed_instruction *instructions; /* as many as the function has */
    struct warp_walks walks;
    VEC(struct blamed_line *) lines; /* by falling share */
};

/* Whether it goes to global or local memory, and so has a "long" scoreboard. */
static inline bool instruction_is_far(const struct sass_instruction *instruction)
{
    return instruction->kind == SASS_TEXTURE || instruction->space == SPACE_GLOBAL ||
           instruction->space == SPACE_LOCAL || instruction->space == SPACE_GENERIC;
}

/* Whether it runs on the special function units, which take 2 cycles for a warp. */
static inline bool instruction_is_special(const struct sass_instruction *instruction)
{
    return instruction->kind == SASS_SPECIAL || instruction->kind == SASS_WIDEN ||
           instruction->kind == SASS_NARROW ||
           (instruction->kind == SASS_CONVERSION && instruction->sets_on_write);
}
