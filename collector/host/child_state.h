/* What /proc tells the sampler's thread of the program's child processes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct child_state {
    bool is_runnable; /* its first thread runs, or waits for a core */
    uint64_t cpu_ns;
};

/* Those that one thread of a process has started. */
void child_state_list(pid_t parent, pid_t thread, void (*visit)(pid_t child));

/* False once it has ended. */
bool child_state_read(pid_t child, struct child_state *state);

/* How many cores it may use, by its affinity and a container's quota. 0 if that is not known. */
uint64_t child_state_cores(pid_t child);
