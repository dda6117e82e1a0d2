/*
 * A thread of cuprof's own that notes, every few milliseconds, what the program's first thread and
 * those that drive a GPU are doing. It never stops them or interrupts their system calls.
 */
#pragma once

#include "collector/host/signal_stack.h"
#include "common/util/filter_calls.h"

/* The calling thread drives a GPU. */
void sampler_watch(void);

/* Stands in for the program's sigaltstack, which `change` makes. Safe in a signal handler. */
int sampler_change_signal_stack(const stack_t *stack, stack_t *former, sigaltstack_function change);

/* The calling thread is about to install a seccomp filter that kills for these calls. */
void sampler_before_filter(syscall_set fatal);
