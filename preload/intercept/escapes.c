#include "preload/intercept/escapes.h"

#include "collector/recording/note.h"
#include "collector/recording/thread.h"
#include "collector/stacks/stack.h"
#include "common/util/filters.h"
#include "common/util/heat.h"
#include "common/util/lock.h"
#include "preload/driver/interlock.h"
#include "preload/pool/cache.h"

#include <pthread.h>
#include <signal.h>

/* Signals wait, since another jump from the middle of this would leave it half done. */
static void clean_up(void)
{
    static atomic_bool is_noted;
    sigset_t all, saved;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);

    lock_abandon_own();
    interlock_leave_all();
    stack_end_unwinding();
    this_thread.has_origin = false;
    /* Frees that went unseen have left blocks in the pool that the driver may hand out again. */
    cache_abandon();
    if (!atomic_exchange(&is_noted, true))
        note_write(NOTE_OTHER, "a thread left a CUDA call by a jump or by being cancelled, so that "
                               "call and some after it may be missing");
    this_thread.hook_frame = NULL;
    this_thread.is_inside = false;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

static void at_thread_end(void)
{
    if (this_thread.hook_frame)
        clean_up();
}

COLD void escapes_watch_thread(void)
{
    thread_at_end(at_thread_end);
}

/* Frames on a signal handler's own stack or on a coroutine's say nothing about the hook's. */
static bool are_on_thread_stack(uintptr_t low, uintptr_t high)
{
    stack_t alternate;
    uintptr_t bottom, top;

    if (!filters_allow(SYS_sigaltstack) || sigaltstack(NULL, &alternate) != 0 ||
        (alternate.ss_flags & SS_ONSTACK))
        return false;
    thread_find_stack(&bottom, &top);
    return low >= bottom && high < top;
}

/* Stacks grow down, so a nested call has a lower frame than the hook that it is nested in. */
COLD bool escapes_recover(const void *frame)
{
    uintptr_t hook = (uintptr_t)this_thread.hook_frame, now = (uintptr_t)frame;

    if (!hook || now < hook || !are_on_thread_stack(hook, now))
        return false;
    clean_up();
    return true;
}
