/* The simulated CUPTI's insides. Any thread may call these; each file has its own lock. */
#pragma once

#include "tests/sim/observer.h"
#include "tests/sim/switches.h"

#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>

#pragma GCC visibility push(hidden)

/* callbacks.c: starts listening to the driver. */
void callbacks_attach(void);
/* Aborts the program where the real library would corrupt or crash it. */
void callbacks_require(bool condition, const char *rule);

/* activity.c */
uint64_t activity_queued(const struct work *work);
void activity_finished(const struct work *work);
void activity_paged(const struct paging *paging);
size_t activity_size(CUpti_ActivityKind kind);

/*
 * buffers.c. A record's place is held from the launch on, and a forced flush gives the record as it
 * was then. A ticket of 0 means that it has no place.
 */
uint64_t buffers_reserve(bool is_work, const void *record, size_t size);
void buffers_fill(uint64_t ticket, const void *record);

/* cubin.c */
const char *cubin_with_parent(size_t *size);

/* sampling.c */
void sampling_finished(const struct work *work);
/* The code of every module. */
CUpti_ModuleResourceData sampling_module(void);

#pragma GCC visibility pop
