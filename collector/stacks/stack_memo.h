/*
 * Each thread's most frequent stacks, with the places of their return addresses. Comparing those
 * words recognizes a stack in a tenth of the time that unwinding it takes. Any thread.
 *
 * `frame` is the frame address of one function, the same for both calls and for every stack. `key`
 * stands for that address and for the stack's script frames.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The id of the stack above `frame`, or 0 if it is not remembered. */
uint32_t stack_memo_find(const void *frame, uint64_t key);

/* The stack above `frame` had to be unwound, and has this id. */
void stack_memo_note(const void *frame, uint64_t key, uint32_t id, bool has_script);
