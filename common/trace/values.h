/* The values that fields of records take. They are part of the format: append, never reorder. */
#pragma once

#include <stdint.h>

enum memory_kind { MEMORY_DEVICE, MEMORY_MANAGED, MEMORY_PINNED, MEMORY_KINDS };

enum api {
    API_NONE,
    API_MALLOC,
    API_MALLOC_PITCH,
    API_MALLOC_MANAGED,
    API_MALLOC_HOST,
    API_MALLOC_ASYNC,
    API_MEM_CREATE,
    API_FREE,
    API_FREE_HOST,
    API_FREE_ASYNC,
    API_MEM_RELEASE,
    API_MEMCPY,
    API_MEMCPY_ASYNC,
    API_MEMSET,
    API_DEVICE_SYNC,
    API_STREAM_SYNC,
    API_EVENT_SYNC,
    API_COUNT,
};

/* A stack's bytes are (module, offset) pairs of numbers, innermost first. */
enum {
    FRAME_NO_MODULE = 0,   /* the offset is an address */
    FRAME_SCRIPT = 1,      /* the offset is a script frame's id */
    FRAME_MODULE_BASE = 1, /* any other module is this plus its id */
};

/* Handles of virtual-memory allocations stand in for addresses, marked so that none collides. */
#define ADDRESS_IS_HANDLE (UINT64_C(1) << 63)

enum block_flag {
    BLOCK_POOLED = 1 << 0,  /* alloc: the pool handled it */
    BLOCK_HIT = 1 << 1,     /* alloc: the pool had a block */
    BLOCK_KEPT = 1 << 2,    /* free: the block stays in the pool */
    BLOCK_OUTSIDE = 1 << 3, /* outside the recording window */
};

enum pool_event {
    POOL_EVICTED, /* over the limit */
    POOL_EXPIRED, /* idle for too long */
    POOL_TRIMMED, /* memory ran out, or the program asked */
    POOL_DROPPED, /* its context ended */
    POOL_RETRIED, /* a call was repeated after running out of memory */
    POOL_RENEWED, /* freed and allocated again, to time the driver */
    POOL_EVENTS,
};

enum work_flag { WORK_IN_GRAPH = 1 << 0, WORK_WHOLE_GRAPH = 1 << 1 };
enum direction { COPY_HTOD, COPY_DTOH, COPY_DTOD, COPY_HTOH, COPY_PEER, COPY_SET, DIRECTIONS };
enum host_memory { HOST_NONE, HOST_PAGEABLE, HOST_PINNED, HOST_MANAGED, HOST_MEMORIES };
enum uvm_kind { UVM_HTOD, UVM_DTOH, UVM_DTOD, UVM_CPU_FAULT, UVM_GPU_FAULT, UVM_KINDS };

enum uvm_cause {
    CAUSE_UNKNOWN,
    CAUSE_USER,
    CAUSE_FAULT,
    CAUSE_SPECULATION,
    CAUSE_EVICTION,
    CAUSE_ACCESS_COUNTERS,
    UVM_CAUSES,
};

enum span_kind { SPAN_DRIVER, SPAN_CONTEXT, SPAN_LOAD, SPAN_JIT, SPAN_OWN, SPAN_KINDS };
enum span_flag {
    SPAN_EAGER = 1 << 0,  /* the driver loads every module up front */
    SPAN_SOURCE = 1 << 1, /* the program handed over PTX text on purpose */
    SPAN_AT_EXIT = 1 << 2,
    SPAN_LAZY = 1 << 3, /* a load at first use; its name, if it has one, is a kernel's */
};
enum hash_kind { HASH_UPLOAD, HASH_DOWNLOAD, HASH_DEVICE_CHECK, HASH_KINDS };

enum note_kind {
    NOTE_OTHER,
    NOTE_NO_GPU_ACTIVITY,
    NOTE_NO_UVM,
    NOTE_STEPPED_ASIDE,
    NOTE_NO_SAMPLING,
    NOTE_SLOW_STACKS,
    NOTE_GRAPH_MEMORY,
    NOTE_GPU_FAULT,
    NOTE_KINDS,
};
