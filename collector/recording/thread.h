/* What cuprof keeps for each thread. It lives in static TLS, so it must stay small. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Beside a product's id, for the first kernel of a library's call. */
#define PRODUCT_IS_NEW (UINT32_C(1) << 31)

/* The id is that of a call of NCCL, which reaches its kernel the same way. */
#define PRODUCT_IS_EXCHANGE (UINT32_C(1) << 30)

static inline uint32_t product_id(uint32_t marked)
{
    return marked & PRODUCT_IS_EXCHANGE ? 0 : marked & ~PRODUCT_IS_NEW;
}

static inline uint32_t exchange_id(uint32_t marked)
{
    return marked & PRODUCT_IS_EXCHANGE ? marked & ~(PRODUCT_IS_NEW | PRODUCT_IS_EXCHANGE) : 0;
}

/* Who asked for a piece of GPU work. */
struct origin {
    uint64_t time;
    uint32_t stack;
    uint32_t scope;
    uint32_t name; /* of the kernel, while its record is still due */
    uint32_t thread;
    uint32_t label;       /* that a framework gave the work */
    uint32_t product;     /* of the library's call that launched a kernel */
    bool is_stack_likely; /* it was not taken, but remembered from a call like this one */
    bool is_on_legacy_stream;
    bool is_hidden; /* cuprof's own work, or outside the recording window */
};

/* The cycle counter and CLOCK_MONOTONIC at one moment. */
struct clock_anchor {
    uint64_t cycles, ns;
};

struct thread_clock {
    struct clock_anchor anchor;
    uint64_t reach;        /* how many cycles the anchor serves for; 0 if there is none */
    uint64_t ns_per_cycle; /* in fixed point */
    uint64_t latest_ns;
    struct clock_anchor rate_from;
};

/* A run of queries that have found work unfinished. */
struct polling {
    uint64_t start, last;
    uint32_t count, stack;
};

enum { THREAD_CLEANUPS = 4 };

struct thread_state {
    bool is_inside; /* in a hook, or one of our own threads: further calls pass straight through */
    bool has_origin;
    bool writes_early;      /* what it records before the trace opens is kept */
    const void *hook_frame; /* the stack frame of the hook in progress, or NULL */
    int *errno_place;       /* NULL until its first hook */
    uint32_t id;
    uint32_t correlation; /* CUPTI's id for the driver call in progress */
    uint32_t random;
    uint32_t label;            /* of the framework's operation in progress */
    uint32_t product;          /* of the library's call in progress */
    const void *library_frame; /* that call's stack frame, or NULL */
    struct origin origin;
    const void *function; /* the kernel being launched */
    struct pushed_ranges *ranges;
    const struct shared_frames
        *shared_frames;                   /* the frames and range of a thread that it works for */
    uint32_t (*find_forward_place)(void); /* its framework's; see forward_places.h */
    uint64_t last_submit_ns;
    struct thread_clock clock;
    struct stack_memo *memo;
    struct watched *watched;
    struct polling polling;
    uint64_t capture_start_ns;
    void (*cleanups[THREAD_CLEANUPS])(void);
};

extern _Thread_local struct thread_state this_thread __attribute__((tls_model("initial-exec")));

uint32_t thread_id(void);

/* For a kernel that is being launched. */
static inline uint32_t thread_take_product(void)
{
    uint32_t product = this_thread.product;

    this_thread.product = product & ~PRODUCT_IS_NEW;
    return product;
}

/* Has `cleanup` run once when the calling thread ends, by cancellation too, but not at exit. */
void thread_at_end(void (*cleanup)(void));

/* True once in about `period` calls, at random so that a loop's rhythm cannot hide a line. */
bool thread_sample(uint32_t period);

/* The ends of the calling thread's usual stack. Both are 0 if they cannot be learned. */
void thread_find_stack(uintptr_t *low, uintptr_t *high);
