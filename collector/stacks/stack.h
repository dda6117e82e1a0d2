/* Backtraces as ids. Any thread, once the recorder is open. 0 is no stack, as during a fork. */
#pragma once

#include <stdint.h>

/* The calling thread's stack, Python frames included and cuprof's own left out. */
uint32_t stack_capture(void);

/* A stack of one frame: the instruction or datum at `address`. */
uint32_t stack_of_address(uintptr_t address);

/* Unwinding takes the loader's lock, which a forked child must not inherit held. */
void stack_before_fork(void);
void stack_after_fork_in_parent(void);
void stack_after_fork_in_child(void);

/* For a thread that has left a hook without returning from it. */
void stack_leave_unwinder(void);
