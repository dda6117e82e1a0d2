/*
 * Room for the timer's signal. Linux kills a thread whose stack cannot hold a signal's frame, of 1
 * to 12 KiB, and any stack may be tiny or nearly full. So the signal goes only to a thread that has
 * a large alternate stack: its own, or else one that cuprof lends it and hides from the program.
 */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Written by the thread that it describes. It passes to another thread once that has ended. */
struct signal_stack {
    atomic_bool has_room;
    atomic_uint changes; /* 0 until the thread has prepared it */
    uintptr_t low, high; /* the ends of the thread's usual stack */
    void *memory;        /* to lend; never freed */
};

typedef int (*sigaltstack_function)(const stack_t *stack, stack_t *former);

/* For the calling thread. It does nothing the second time. */
void signal_stack_prepare(struct signal_stack *room);

/* Whether the timer's signal may be sent to a thread whose program installs this. */
bool signal_stack_suits(const stack_t *stack);

/* Stands in for the program's sigaltstack. Unless `stack` suits, the thread must have no timer. */
int signal_stack_change(const stack_t *stack, stack_t *former, sigaltstack_function change);

/* Keeps a timer from being made for the calling thread, until signal_stack_change. Returns whether
 * it may have one. */
bool signal_stack_withdraw(void);

void signal_stack_after_fork(void);
