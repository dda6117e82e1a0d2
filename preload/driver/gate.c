#include "preload/driver/gate.h"

#include "common/util/clock.h"
#include "preload/driver/driver.h"

#include <stdatomic.h>

/*
 * A wait harms only a capture that is open when the wait starts. So a capture gives waits time
 * to get inside the driver, but does not see a long one out: that kernel may depend on it.
 */
#define PATIENCE_NS (100 * NS_PER_MS)

static _Alignas(64) atomic_uint captures;
static atomic_uint closed;
static _Alignas(64) atomic_uint waits;
static _Alignas(64) atomic_uint submits;

static void await_zero(const atomic_uint *count)
{
    if (!*count)
        return;
    for (uint64_t end = clock_now() + PATIENCE_NS; *count && clock_now() < end;)
        clock_sleep(20 * NS_PER_US);
}

void gate_capture_begins(void)
{
    captures++;
    await_zero(&waits);
}

void gate_capture_ended(void)
{
    captures--;
}

bool gate_capture_is_open(void)
{
    return captures > 0;
}

bool gate_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;

    return gate_capture_is_open() && driver.stream_is_capturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool gate_enter_wait(void)
{
    waits++;
    if (!captures)
        return true;
    waits--;
    return false;
}

void gate_leave_wait(void)
{
    waits--;
}

void gate_enter_submit(void)
{
    submits++;
    await_zero(&closed);
}

void gate_leave_submit(void)
{
    submits--;
}

bool gate_close(void)
{
    closed = 1;
    if (!submits && gate_enter_wait())
        return true;
    closed = 0;
    return false;
}

void gate_open(void)
{
    gate_leave_wait();
    closed = 0;
}
