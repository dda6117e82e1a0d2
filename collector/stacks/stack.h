/* Backtraces as ids. Any thread, once the recorder is open. 0 is no stack, as during a fork. */
#pragma once

#include "collector/stacks/python.h"
#include "collector/stacks/unwind.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STACK_NATIVE_DEPTH = UNWIND_DEPTH, STACK_SCRIPT_DEPTH = PYTHON_MOST_FRAMES };

/* Innermost first. */
struct stack_parts {
    uintptr_t addresses[STACK_NATIVE_DEPTH];
    uint32_t script[STACK_SCRIPT_DEPTH];
    size_t depth, script_depth;
};

/* The calling thread's stack, Python frames included and cuprof's own left out. */
uint32_t stack_capture(void);

/* A stack of one frame: the instruction or datum at `address`. */
uint32_t stack_of_address(uintptr_t address);

/* A sampled stack, which keeps cuprof's own frames. It overwrites the addresses. */
uint32_t stack_define(struct stack_parts *parts);

/*
 * Around unwinding and stack_define. They take the loader's lock, which a forked child must not
 * inherit held. A thread that has left a hook without returning from it may end without a
 * beginning.
 */
bool stack_begin_unwinding(void);
void stack_end_unwinding(void);

void stack_before_fork(void);
void stack_after_fork_in_parent(void);
void stack_after_fork_in_child(void);
