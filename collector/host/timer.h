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
