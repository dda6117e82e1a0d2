/* The values of records' fields and of `measured`. Part of the format: append, never reorder. */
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
    API_POLL, /* a run of queries that ended when the work was done */
    API_EVENT_RECORD,
    API_STREAM_WAIT,
    API_GRAPH_LAUNCH,
    API_CAPTURE, /* from its beginning to its end */
    API_GRAPH_BUILD,
    API_QUERY,
    API_REGISTER,
    API_CREATE, /* or destroy: streams, events, textures and the like */
    API_CONFIGURE,
    API_UNLOAD,
    API_MALLOC_ARRAY,
    API_FREE_ARRAY,
    API_MPI,
    API_NCCL, /* in a report only: the kernel of such a call */
    API_COUNT,
};

/* A free that returns sooner than this met no work on the GPU, and gets no stack. */
enum { SHORTEST_WAIT_NS = 4000 };

/* A stack's bytes are (module, offset) pairs of numbers, innermost first. */
enum {
    FRAME_NO_MODULE = 0,   /* the offset is an address */
    FRAME_SCRIPT = 1,      /* the offset is a script frame's id */
    FRAME_MODULE_BASE = 1, /* any other module is this plus its id */
};

/* Handles of virtual-memory allocations stand in for addresses, marked so that none collides. */
#define ADDRESS_IS_HANDLE (UINT64_C(1) << 63)
#define ADDRESS_IS_ARRAY (UINT64_C(3) << 62)

/* Stands for every stream past the limit of those that are told apart. */
#define STREAM_OTHERS UINT32_MAX

enum block_flag {
    BLOCK_POOLED = 1 << 0,   /* alloc: the pool handled it */
    BLOCK_HIT = 1 << 1,      /* alloc: the pool had a block */
    BLOCK_KEPT = 1 << 2,     /* free: the block stays in the pool */
    BLOCK_OUTSIDE = 1 << 3,  /* outside the recording window */
    BLOCK_IN_GRAPH = 1 << 4, /* by a node of a graph, at its launch */
};

enum tensor_allocator {
    ALLOCATOR_PYTORCH,
    ALLOCATOR_JAX,
    ALLOCATOR_CUPY,
    ALLOCATOR_RMM,
    ALLOCATORS
};

enum limit_kind { LIMIT_STACK, LIMIT_PRINTF, LIMIT_HEAP, LIMIT_KINDS };

enum pool_event {
    POOL_EVICTED, /* over the limit */
    POOL_EXPIRED, /* idle for too long */
    POOL_TRIMMED, /* memory ran out, or the program asked */
    POOL_DROPPED, /* its context ended */
    POOL_RETRIED, /* a call was repeated after running out of memory */
    POOL_RENEWED, /* freed and allocated again, to time the driver */
    POOL_EVENTS,
};

enum work_flag {
    WORK_IN_GRAPH = 1 << 0,
    WORK_WHOLE_GRAPH = 1 << 1,
    WORK_ON_LEGACY_STREAM = 1 << 2,
    WORK_HAS_CHILDREN = 1 << 3,  /* it can launch work from the GPU, which gets no record */
    WORK_OPENS_PRODUCT = 1 << 4, /* the first kernel of a library's call */
    WORK_ESTIMATED = 1 << 6,     /* not timed; its duration is 0 if nothing like it was, either */
    WORK_TIMED_BY_EVENTS = 1 << 7,
};
enum exchange_flag {
    EXCHANGE_IS_MPI = 1 << 0, /* or else NCCL's */
    EXCHANGE_IS_COLLECTIVE = 1 << 1,
    EXCHANGE_HAS_ONE_SIZE = 1 << 2, /* every rank must give the same */
    EXCHANGE_HAS_NO_SIZE = 1 << 3,  /* none that is recorded */
    EXCHANGE_ONLY_STARTS = 1 << 4,  /* a nonblocking call of MPI */
};
enum code_flag { CODE_IS_DEBUG = 1 << 0 /* compiled with -G */ };
enum direction { COPY_HTOD, COPY_DTOH, COPY_DTOD, COPY_HTOH, COPY_PEER, COPY_SET, DIRECTIONS };
enum host_memory { HOST_NONE, HOST_PAGEABLE, HOST_PINNED, HOST_MANAGED, HOST_MEMORIES };
enum uvm_kind { UVM_HTOD, UVM_DTOH, UVM_DTOD, UVM_CPU_FAULT, UVM_GPU_FAULT, UVM_KINDS };

enum product_kind {
    PRODUCT_MATRICES,
    PRODUCT_CONVOLUTION,
    PRODUCT_DATA_GRADIENT, /* of a convolution */
    PRODUCT_FILTER_GRADIENT,
    PRODUCT_TRANSFORM,
    PRODUCT_FUSED, /* matrix products within other work, as in attention; a mask may spare some */
    PRODUCT_KINDS,
};

/* The complex types are in the order of their parts' types. */
enum number_type {
    NUMBER_OTHER,
    NUMBER_HALF,
    NUMBER_BFLOAT,
    NUMBER_FLOAT,
    NUMBER_DOUBLE,
    NUMBER_COMPLEX_HALF,
    NUMBER_COMPLEX_BFLOAT,
    NUMBER_COMPLEX_FLOAT,
    NUMBER_COMPLEX_DOUBLE,
    NUMBER_INT8,
    NUMBER_INT32,
    NUMBER_FP8,
    NUMBER_FP4,
    NUMBER_TYPES,
};

/* How a library may compute a product. */
enum product_math {
    MATH_USUAL,   /* floats on the float units, and other types on tensor cores if there are any */
    MATH_AS_TF32, /* floats may be rounded, for tensor cores */
    MATH_AS_HALF,
    MATH_AS_BFLOAT,
    MATH_HALF_SUMS,
    MATH_PEDANTIC,        /* the program has forbidden tensor cores */
    MATH_NO_TENSOR_CORES, /* cuDNN's chosen engine uses none */
    MATH_EMULATED,        /* by several products of a narrower type */
    MATH_UNKNOWN,
    PRODUCT_MATHS,
};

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

enum check_kind {
    CHECK_REPEAT, /* against the last upload to the same place */
    CHECK_RETURN, /* against a recent download of the same size */
    CHECK_KINDS,
};

/* Of a model's step. */
enum model_phase { PHASE_OTHER, PHASE_FORWARD, PHASE_BACKWARD, PHASE_OPTIMIZER, PHASES };

enum host_state {
    THREAD_RUNNING,
    THREAD_SLEEPING,
    THREAD_ON_LOCK, /* or a condition, or a join */
    THREAD_ON_FILE,
    THREAD_ON_PEER, /* a pipe, a socket or a child process */
    THREAD_BLOCKED, /* on anything else */
    THREAD_STATES,
};

/* Stands for 4 bytes of a kernel's arguments that were left out. As a float it is no number. */
#define BLANK_ARGUMENT UINT32_C(0x7fb1a4c0)

/* A sample of the gauges comes once a period, and up to a period after the time that it covers. */
enum worker_stage { WORKER_FETCHING, WORKER_IDLE, WORKER_STARTING, WORKER_STAGES };
enum { MOST_LOADER_WORKERS = 256 };

enum { WHOLE_GAUGE = 10000, GAUGE_PERIOD_NS = 100000000 };

/* Why a GPU's clock is lowered. */
enum throttle_reason {
    THROTTLE_POWER,
    THROTTLE_HEAT,
    THROTTLE_HARDWARE, /* its own protection, or the power supply's */
    THROTTLE_SETTING,
    THROTTLE_REASONS,
};

/* What the process managed to switch on. A figure whose bit is clear was not measured. */
enum trace_measured {
    MEASURED_STACKS = 1 << 0,
    MEASURED_UVM = 1 << 1,
    MEASURED_GPU = 1 << 2,
    MEASURED_CALLS = 1 << 3,
    MEASURED_SAMPLES = 1 << 4,
    MEASURED_HOST = 1 << 5,       /* samples of host threads */
    MEASURED_ALL_CALLS = 1 << 6,  /* slow calls, polling, dependencies and sampled copy contents */
    MEASURED_GAUGES = 1 << 7,     /* how hard the units of some GPU worked */
    MEASURED_PRODUCTS = 1 << 10,  /* the calls of cuBLAS, cuDNN and cuFFT */
    MEASURED_LAYERS = 1 << 11,    /* a model's layers, and what its tensors are for */
    MEASURED_EXCHANGES = 1 << 16, /* those of MPI and NCCL */
    MEASURED_BY_EVENTS = 1 << 12, /* GPU work is counted by hooks, and a sample of it timed */
};

enum note_kind {
    NOTE_OTHER,
    NOTE_NO_GPU_ACTIVITY,
    NOTE_NO_UVM,
    NOTE_STEPPED_ASIDE,
    NOTE_NO_SAMPLING,
    NOTE_SLOW_STACKS,
    NOTE_GRAPH_MEMORY,
    NOTE_GPU_FAULT,
    NOTE_NO_HOST_SAMPLES,
    NOTE_STREAMS_MERGED,
    NOTE_NO_GAUGES,
    NOTE_PRODUCTS_MISSING,
    NOTE_KINDS,
};
