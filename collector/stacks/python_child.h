/*
 * Reads the frames of a child process that runs this same Python, through /proc and without
 * stopping it. For the one thread that uses foreign_memory.h.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Zeros but for the pid, until it has been entered. */
struct python_child {
    pid_t pid;
    uintptr_t shift;    /* of its copy of the interpreter from ours: 0 after a fork */
    const void *thread; /* the state of its first thread, in its own memory */
    uintptr_t root;
};

/* Until python_child_leave, foreign reads are the child's. On false there is nothing to leave. */
bool python_child_enter(struct python_child *child);
void python_child_leave(void);
