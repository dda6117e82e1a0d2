/* The simulated driver's insides. One lock guards them all; callers hold it unless told not to. */
#pragma once

#include "tests/sim/observer.h"
#include "tests/sim/switches.h"

#include <pthread.h>

#pragma GCC visibility push(hidden)

enum { MAX_DEVICES = 8, GRANULE = 2 << 20, US = 1000 };

struct CUctx_st {
    uint32_t id; /* 0 while it does not exist */
    int device, references;
    CUresult failure;
    uint64_t limits[CU_LIMIT_MALLOC_HEAP_SIZE + 1]; /* 0 for the default */
    uint64_t heap_bytes;
    CUstream legacy;
    uint64_t legacy_busy_in, blocking_busy_in; /* the engine's passes */
};

struct CUstream_st {
    CUcontext context; /* NULL once destroyed */
    uint32_t id, pending;
    bool is_blocking;
    uint64_t busy_in, graph_start;
    CUcontext owner; /* outlives `context`, for work still pending */
    CUgraph capture;
};

struct block {
    uint64_t address, bytes, id;
    enum memory memory;
    int device;
    unsigned flags;
    CUcontext context; /* NULL for memory that outlives a reset */
    bool is_async, read_mostly, syncs_memops;
    bool is_of_graph; /* and so mapped for good, whoever frees it */
    int preferred;
    struct physical *physical;
    int *places; /* of a managed block's pieces */
    struct block *prev, *next;
};

/* driver.c. Both ways to enter take the lock, even when they fail. */
extern pthread_mutex_t driver_lock;
extern int driver_devices;
CUresult driver_enter(void);
CUresult driver_enter_context(CUcontext *context);
CUresult driver_leave(CUresult result);
void driver_spend(uint64_t ns);
void *driver_new(size_t size);
/* Without the lock. Returns the call's correlation id. */
uint32_t driver_announce(const char *function, const char *kernel);

/* contexts.c */
CUcontext contexts_current(void);
void contexts_describe(CUcontext context, uint32_t *device, uint32_t *id);

/* streams.c */
CUstream streams_open(CUcontext context, bool is_blocking);
CUresult streams_resolve(CUcontext context, CUstream *stream);
void streams_end_context(CUcontext context);
/* Takes the lock itself. Queues or captures the work, and may wait for it. */
CUresult streams_submit(CUstream stream, struct work *work, CUresult (*check)(struct work *),
                        bool waits);

/* graphs.c. The checks invalidate the captures that they find in the way. */
CUresult graphs_capture(CUgraph graph, const struct work *work);
/* Adds a node to the capture, and returns its block's address. */
CUresult graphs_capture_alloc(CUgraph graph, CUdeviceptr *address, uint64_t bytes, int device);
uint32_t graphs_id(CUgraphExec executable);
CUresult graphs_check_unsafe_call(void);
CUresult graphs_check_wait(CUcontext context, CUstream stream);

/* engine.c. A NULL stream means the whole context. */
void engine_queue(CUstream stream, const struct work *work);
uint64_t engine_last_serial(void);
struct worked engine_worked(uint32_t device); /* takes the lock */
bool engine_is_done(CUcontext context, CUstream stream, uint64_t serial);
CUresult engine_wait(CUcontext context, CUstream stream, uint64_t serial);

/* events.c. Some work ended at this time. */
void events_stamp(uint64_t time);
/* Whether an event on another stream is waiting to take its time stamp. */
bool events_hold_channel(CUstream stream);

/* kernels.c and copies.c: what work does to memory when it starts. */
CUresult kernels_run(const struct work *work);
void copies_run(const struct work *work);

/* memory.c */
struct block *memory_find(uint64_t address);
bool memory_holds(const struct block *block, uint64_t address, uint64_t bytes);
struct block *memory_add(struct block block);
void memory_remove(struct block *block);
bool memory_reserve(int device, uint64_t bytes);
void memory_unreserve(int device, uint64_t bytes);
CUdeviceptr memory_for_graph(int device, uint64_t bytes);
void memory_end_context(CUcontext context);

/* limits.c */
void limits_before_work(CUcontext context, const struct work *work);
void limits_end_context(CUcontext context);

/* paging.c. The driver touches a range only between a begin and an end. */
void paging_watch(struct block *block);
void paging_begin(uint64_t address, uint64_t bytes, int place, bool is_prefetch);
void paging_end(uint64_t address, uint64_t bytes);

#pragma GCC visibility pop
