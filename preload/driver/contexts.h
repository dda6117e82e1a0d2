/* The contexts that the program has. Any thread. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_CONTEXTS = 256 };

struct known_context {
    CUcontext handle; /* NULL for a destroyed green context, whose memory lives on */
    uint64_t id;      /* unlike the handle, never used again */
    CUdevice device;
    bool is_primary; /* or green: either way its memory ends with the device's primary context */
};

/* The calling thread's context's id, or 0. */
uint64_t contexts_current_id(void);

/* The process sees one GPU, and has made no context of its own. */
bool contexts_is_only_one(void);

/* Tells the calling thread's context from the others. NULL while there can be no other. */
CUcontext contexts_current_of_several(void);

/* Before the program makes a context that is not a primary one. */
void contexts_expect_another(void);

/* The calling thread's context. One that no hook saw being made is a primary or a green one. */
struct known_context contexts_current(void);

/* Returns whether it is new. */
bool contexts_add(CUcontext handle, CUdevice device, bool is_primary);

/* These remove one context and return its id, or 0 if none is left to remove. */
uint64_t contexts_remove(CUcontext handle);
uint64_t contexts_remove_primary(CUdevice device);

/* A green context is gone, so its handle must not be used again. */
void contexts_retire(CUcontext handle);

/* False for good once a change could not be noted. */
bool contexts_are_all_known(void);

/*
 * Whether every context has finished its work within `patience_ns`. The caller has closed the
 * interlock. A driver older than CUDA 12.5 cannot be polled, and then this waits for as long as
 * that takes.
 */
bool contexts_are_idle(uint64_t patience_ns);

/* From now on one context's kernels may use another's device memory. */
void contexts_note_sharing(void);

/* Whether a wait for the current context covers every kernel that could use such a block. */
bool contexts_wait_suffices(bool is_device_memory);
