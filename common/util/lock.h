/*
 * The one kind of lock in the profiled process. Taking it can fail, because the program can stop a
 * thread at any instruction: by a signal handler that exits or jumps away, by fork, or by
 * cancelling it. Every caller must have a way to go on without the lock.
 *
 * Hold it for a few dozen instructions: never across malloc or free, a call into the driver or
 * CUPTI, a system call or a cancellation point. Nobody is woken, so it costs one atomic operation
 * where a mutex costs two. Zero is open.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct lock {
    _Atomic uint64_t holder; /* a thread's token, or 0 */
};

/* The calling thread's. 0 until it first takes a lock. */
extern _Thread_local uint64_t lock_token __attribute__((tls_model("initial-exec")));

bool lock_take_slowly(struct lock *lock);

/*
 * Fails at once if this thread holds the lock, or its holder has abandoned it. Otherwise it fails
 * after waiting a second for one holder, and from then on at once until that holder releases it.
 */
__attribute__((warn_unused_result)) static inline bool lock_take(struct lock *lock)
{
    uint64_t open = 0;

    return (lock_token &&
            atomic_compare_exchange_strong_explicit(&lock->holder, &open, lock_token,
                                                    memory_order_acquire, memory_order_relaxed)) ||
           lock_take_slowly(lock);
}

static inline void lock_release(struct lock *lock)
{
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
}

/* The calling thread will never return to the code in which it took the locks that it holds. */
void lock_abandon_own(void);

/* After lock_take has failed: takes the lock if it is abandoned. Its data may be half changed. */
__attribute__((warn_unused_result)) bool lock_inherit(struct lock *lock);

/* In a forked child: opens a lock that another thread held, and returns whether it did. */
bool lock_reopen_after_fork(struct lock *lock);
