/*
 * What the adapters for JAX, CuPy and RMM share. Each stands around its framework's own functions,
 * so it records a block once it has been handed out, and a free before it is made. Time then orders
 * the users of an address. Any thread; all leave errno alone.
 */
#pragma once

#include "common/trace/records.h"

enum { NO_DEVICE = -1 };

/* Set while a pool is at work. What it takes from another allocator is no tensor. */
extern _Thread_local bool allocators_in_pool __attribute__((tls_model("initial-exec")));

bool allocators_are_watched(void);

/* The GPU whose memory this is, or NO_DEVICE for the host's. */
int allocators_device_of(const void *address);

/* The GPU of the calling thread's context, or else the first. */
int allocators_current_device(void);

/* `frame` is the hook's. */
void allocators_record(enum tensor_allocator allocator, uintptr_t address, uint64_t bytes,
                       int device, const void *frame);
void allocators_record_free(uintptr_t address);
void allocators_record_failure(enum tensor_allocator allocator, uint64_t bytes, int device);
