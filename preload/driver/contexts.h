/* The contexts that the program has. Any thread. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_CONTEXTS = 256 };

struct context {
    CUcontext handle;
    uint64_t id; /* unlike the handle, never used again */
    CUdevice device;
    bool is_primary;
};

/* The calling thread's context's id, or 0. */
uint64_t contexts_current_id(void);

/* The calling thread's context. One that no hook saw being made is a primary one. */
struct context contexts_current(void);

/* Returns whether it is new. */
bool contexts_add(CUcontext handle, CUdevice device, bool is_primary);

/* These return the id of the context that they removed, or 0. */
uint64_t contexts_remove(CUcontext handle);
uint64_t contexts_remove_primary(CUdevice device);

size_t contexts_list(CUcontext handles[MAX_CONTEXTS]);

/* From now on one context's kernels may use another's device memory. */
void contexts_note_sharing(void);

/* Whether a wait for the current context covers every kernel that could use such a block. */
bool contexts_wait_suffices(bool is_device_memory);
