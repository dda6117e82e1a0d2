/* An intercepted call, the table row that describes it, and the hooks that handle it. */
#pragma once

#include "common/arch/abi.h"
#include "common/trace/records.h"

#include <cuda.h>

struct call;

enum entry_flag {
    PER_THREAD = 1 << 0, /* a null stream means the calling thread's own */
    ALWAYS = 1 << 1,     /* the hook runs before cuprof has started, too */
    IN_CUPTI = 1 << 2,
    ATTACHES = 1 << 3,  /* leaves state on a block that a new one would not have */
    FROM_FILE = 1 << 4, /* a load whose code is named by a path */
    OPAQUE = 1 << 5,    /* touches memory that its plain arguments do not show */
};

/* Arguments are numbered from 1, as in prose; 0 means that there is none. */
struct entry_point {
    const char *name;
    abi_function stub;
    CUresult (*hook)(struct call *call);
    enum api api;
    unsigned flags;
    uint8_t target, source, bytes, stream, options;
    uint8_t element; /* bytes for each unit of `bytes`, when that is not 1 */

    _Atomic abi_function next;   /* what the program would have called */
    _Atomic abi_function direct; /* the driver's own, past any other interposer */
};

struct call {
    struct entry_point *entry;
    word words[ABI_WORDS];
};

static inline word call_word(const struct call *call, unsigned number)
{
    return number ? call->words[number - 1] : 0;
}

static inline void *call_pointer(const struct call *call, unsigned number)
{
    return (void *)call_word(call, number);
}

static inline void call_set(struct call *call, unsigned number, word value)
{
    call->words[number - 1] = value;
}

static inline CUresult call_forward(struct call *call)
{
    return (CUresult)abi_call(call->entry->next, call->words);
}

/* As this entry point means it, in the form that the driver's plain functions take. */
static inline CUstream call_resolve_stream(const struct call *call, CUstream stream)
{
    return !stream && (call->entry->flags & PER_THREAD) ? CU_STREAM_PER_THREAD : stream;
}

static inline CUstream call_stream(const struct call *call)
{
    return call_resolve_stream(call, call_pointer(call, call->entry->stream));
}

/* Forwards, and once more after emptying the pool if memory ran out. */
CUresult hook_retry(struct call *call);

CUresult hook_init(struct call *call);
CUresult hook_get_proc_address(struct call *call);
CUresult hook_cupti(struct call *call);
CUresult hook_profiler_start(struct call *call);
CUresult hook_profiler_stop(struct call *call);

CUresult hook_alloc(struct call *call);
CUresult hook_alloc_async(struct call *call);
CUresult hook_free(struct call *call);
CUresult hook_free_async(struct call *call);

CUresult hook_mem_create(struct call *call);
CUresult hook_mem_retain(struct call *call);
CUresult hook_mem_release(struct call *call);
CUresult hook_mem_map(struct call *call);
CUresult hook_mem_unmap(struct call *call);

CUresult hook_block(struct call *call);
CUresult hook_block_batch(struct call *call);
CUresult hook_attach_stream(struct call *call);
CUresult hook_address_range(struct call *call);
CUresult hook_pointer_attribute(struct call *call);
CUresult hook_pointer_attributes(struct call *call);
CUresult hook_mem_info(struct call *call);

CUresult hook_copy(struct call *call);
CUresult hook_copy_2d(struct call *call);
CUresult hook_copy_3d(struct call *call);
CUresult hook_memset_2d(struct call *call);
CUresult hook_wait(struct call *call);
CUresult hook_launch(struct call *call);
CUresult hook_launch_extended(struct call *call);
CUresult hook_launch_graph(struct call *call);
CUresult hook_begin_capture(struct call *call);
CUresult hook_end_capture(struct call *call);

CUresult hook_context_create(struct call *call);
CUresult hook_context_retain(struct call *call);
CUresult hook_context_destroy(struct call *call);
CUresult hook_context_release(struct call *call);
CUresult hook_context_reset(struct call *call);
CUresult hook_context_share(struct call *call);

CUresult hook_load(struct call *call);
CUresult hook_link(struct call *call);
CUresult hook_lazy_load(struct call *call);
CUresult hook_module_use(struct call *call);
