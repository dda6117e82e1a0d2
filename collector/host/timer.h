/*
 * Snapshots that a thread takes of itself when a timer on its CPU time fires. They need no
 * privilege.
 *
 * The signal is the one with which glibc passes setuid on to other threads. A program cannot
 * handle, block or wait for it, and glibc's own handler ignores a timer's. It is used only on
 * kernels that deliver it on the way back to user code, where it can interrupt no system call.
 */
#pragma once

#include "collector/host/snapshot.h"

extern const struct snapshot_source timer_source;

/* Whether the seccomp filters let a timer's signal return, and the timer be deleted. */
bool timer_may_go_on(void);

/* Deletes a thread's timer, or all of them for 0, without waiting for the sampler. Any thread. */
void timer_revoke(uint32_t thread);
bool timer_is_revoked(const void *handle);

void timer_after_fork(void);
