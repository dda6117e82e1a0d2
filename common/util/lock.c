#include "common/util/lock.h"

#include "common/arch/arch.h"
#include "common/util/heat.h"
#include "common/util/patience.h"

enum { SPINS = 200, REMEMBERED_TOKENS = 16 };

/* Tokens are even. A waiter that gives up sets this bit, which the holder's release clears. */
#define STUCK UINT64_C(1)
#define PATIENCE_NS NS_PER_S

_Thread_local uint64_t lock_token __attribute__((tls_model("initial-exec")));

/* A lock whose token has dropped out of here is waited for once, and then found stuck. */
static _Atomic uint64_t abandoned[REMEMBERED_TOKENS];

static uint64_t own_token(void)
{
    static _Atomic uint64_t last;

    if (!lock_token)
        lock_token = atomic_fetch_add_explicit(&last, 2, memory_order_relaxed) + 2;
    return lock_token;
}

static bool is_abandoned(uint64_t holder)
{
    for (size_t i = 0; holder && i < REMEMBERED_TOKENS; i++)
        if (abandoned[i] == (holder & ~STUCK))
            return true;
    return false;
}

COLD bool lock_take_slowly(struct lock *lock)
{
    struct patience patience = {PATIENCE_NS};
    uint64_t token = own_token(), awaited = 0;

    for (unsigned spins = 0;;) {
        uint64_t holder = atomic_load_explicit(&lock->holder, memory_order_relaxed);

        if (!holder && atomic_compare_exchange_strong(&lock->holder, &holder, token))
            return true;
        if (holder == token || (holder & STUCK))
            return false;
        if (spins < SPINS) {
            spins++;
            arch_pause();
            continue;
        }
        if (is_abandoned(holder))
            return false;
        /* A lock that changes hands is busy, not stuck. */
        if (holder != awaited)
            patience = (struct patience){PATIENCE_NS};
        awaited = holder;
        if (!patience_nap(&patience) &&
            atomic_compare_exchange_strong(&lock->holder, &holder, holder | STUCK))
            return false;
    }
}

/* The thread goes on under a new token, so the locks that it takes later are waited for. */
void lock_abandon_own(void)
{
    static atomic_uint count;

    if (lock_token)
        abandoned[count++ % REMEMBERED_TOKENS] = lock_token;
    lock_token = 0;
}

bool lock_inherit(struct lock *lock)
{
    uint64_t holder = lock->holder;

    if (is_abandoned(holder) && atomic_compare_exchange_strong(&lock->holder, &holder, own_token()))
        return true;
    /* Another thread may have inherited it since the caller's attempt. */
    return lock_take(lock);
}

bool lock_reopen_after_fork(struct lock *lock)
{
    uint64_t holder = lock->holder & ~STUCK;

    if (!holder || holder == lock_token)
        return false;
    lock_release(lock);
    return true;
}
