/* An intercepted call, and the table row that describes it. */
#pragma once

#include "common/arch/abi.h"
#include "common/trace/records.h"
#include "common/util/heat.h"

#include <cuda.h>

struct hooked_call;

typedef CUresult (*hook_function)(struct hooked_call *call);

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
    hook_function hook;
    enum api api;
    unsigned flags;
    uint8_t target, source, bytes, stream, options;
    uint8_t element; /* bytes for each unit of `bytes`, when that is not 1 */

    _Atomic abi_function next;   /* what the program would have called */
    _Atomic abi_function direct; /* the driver's own, past any other interposer */
};

struct hooked_call {
    struct entry_point *entry;
    word words[ABI_WORDS];
};

static inline word call_word(const struct hooked_call *call, unsigned number)
{
    return number ? call->words[number - 1] : 0;
}

static inline void *call_pointer(const struct hooked_call *call, unsigned number)
{
    return (void *)call_word(call, number);
}

static inline void call_set(struct hooked_call *call, unsigned number, word value)
{
    call->words[number - 1] = value;
}

static inline CUresult call_forward(struct hooked_call *call)
{
    return (CUresult)abi_call(call->entry->next, call->words);
}

/* As this entry point means it, in the form that the driver's plain functions take. */
static inline CUstream call_resolve_stream(const struct hooked_call *call, CUstream stream)
{
    return SELDOM(call->entry->flags & PER_THREAD) && !stream ? CU_STREAM_PER_THREAD : stream;
}

static inline CUstream call_stream(const struct hooked_call *call)
{
    return call_resolve_stream(call, call_pointer(call, call->entry->stream));
}
