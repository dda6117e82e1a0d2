/* Checked reads of memory that other threads are using, through a small cache. One thread only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The thread must have descriptors of its own. */
bool foreign_open(void);
void foreign_close(void);

bool foreign_read(void *out, uintptr_t address, size_t size);

/* Makes later reads see what has changed. */
void foreign_forget(void);

/* Its copies of `variables` lie `shift` further on, and pointers to them are read as to ours. */
struct foreign_process {
    int memory_fd;
    uintptr_t shift;
    const void *const *variables;
    size_t count;
};

/* Later reads are from that process, or with NULL from this one again. */
void foreign_aim(const struct foreign_process *other);
