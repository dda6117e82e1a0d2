#include "preload/driver/interlock.h"

#include "common/util/heat.h"
#include "common/util/patience.h"
#include "preload/driver/driver.h"

#include <stdatomic.h>

/*
 * A wait harms only a capture that is open when the wait starts. So a capture gives waits time to
 * get inside the driver, but not to finish: the kernel that they wait for may depend on this
 * thread.
 */
#define CAPTURE_PATIENCE_NS (100 * NS_PER_MS)

enum { LANES = 32 };

HOT_DATA static atomic_uint captures;
HOT_DATA static _Atomic uint64_t closed_for_ns; /* 0 while the interlock is open */
static atomic_bool has_leaked;

enum passage { WAIT, SUBMIT, PASSAGES };

/* Each has a cache line to itself, and threads that work together take different lanes. */
static struct lane {
    /* The low half counts the threads inside, and the high half all that have entered. */
    _Alignas(64) _Atomic uint64_t inside[PASSAGES];
} lanes[LANES];

static _Thread_local struct lane *lane __attribute__((tls_model("initial-exec")));

/* This thread's share of the two counts. Neither section nests in itself. */
static _Thread_local bool is_waiting __attribute__((tls_model("initial-exec")));
static _Thread_local bool is_submitting __attribute__((tls_model("initial-exec")));

static void enter(enum passage passage)
{
    static atomic_uint lanes_taken;

    if (SELDOM(!lane))
        lane = &lanes[lanes_taken++ % LANES];
    lane->inside[passage] += (UINT64_C(1) << 32) + 1;
}

static bool is_anyone_in(enum passage passage)
{
    for (size_t i = 0; i < LANES; i++)
        if ((uint32_t)lanes[i].inside[passage])
            return true;
    return false;
}

uint64_t interlock_traffic(void)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < LANES; i++)
        sum += lanes[i].inside[WAIT] + lanes[i].inside[SUBMIT];
    return sum;
}

void interlock_capture_begins(void)
{
    struct patience patience = {CAPTURE_PATIENCE_NS};

    captures++;
    while (is_anyone_in(WAIT) && patience_nap(&patience))
        continue;
}

void interlock_capture_ended(void)
{
    captures--;
}

bool interlock_capture_is_open(void)
{
    return captures > 0;
}

bool interlock_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;

    return SELDOM(interlock_capture_is_open()) &&
           driver.stream_is_capturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool interlock_enter_wait(void)
{
    enter(WAIT);
    if (captures) {
        lane->inside[WAIT]--;
        return false;
    }
    is_waiting = true;
    return true;
}

void interlock_leave_wait(void)
{
    is_waiting = false;
    lane->inside[WAIT]--;
}

/* A thread that is held back does not count as submitting, or interlock_close would wait for it. */
COLD static void await_opening(void)
{
    struct patience patience = {closed_for_ns};

    for (bool is_patient = true; closed_for_ns; lane->inside[SUBMIT]++) {
        if (!is_patient) {
            has_leaked = true;
            return;
        }
        lane->inside[SUBMIT]--;
        is_patient = patience_nap(&patience);
    }
}

void interlock_enter_submit(void)
{
    enter(SUBMIT);
    if (closed_for_ns)
        await_opening();
    is_submitting = true;
}

void interlock_leave_submit(void)
{
    is_submitting = false;
    lane->inside[SUBMIT]--;
}

void interlock_leave_all(void)
{
    if (is_waiting)
        interlock_leave_wait();
    if (is_submitting)
        interlock_leave_submit();
}

bool interlock_close(uint64_t patience_ns, uint64_t hold_ns)
{
    struct patience patience = {patience_ns};

    for (uint64_t open = 0; !atomic_compare_exchange_strong(&closed_for_ns, &open, hold_ns);
         open = 0)
        if (!patience_nap(&patience))
            return false;
    has_leaked = false;

    bool is_quiet;

    while (!(is_quiet = !is_anyone_in(SUBMIT)) && patience_nap(&patience))
        continue;
    if (is_quiet && interlock_enter_wait())
        return true;
    closed_for_ns = 0;
    return false;
}

bool interlock_has_held(void)
{
    return !has_leaked;
}

void interlock_open(void)
{
    interlock_leave_wait();
    closed_for_ns = 0;
}
