#include "preload/light/returns.h"

#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "common/util/heat.h"

enum { READ_AT_FIRST = 256, READ_AFTER_STALL = 1 << 16, UNREAD_BITS = 5, REMEMBERED = 16 };

/* A call this long has waited for a lock, for room in the GPU's queue, or for its processor. */
#define STALL_NS (100 * NS_PER_US)

static _Thread_local struct {
    uint32_t usual_ns, unread;
    int32_t steady; /* calls in a row with no stall, less those that a stall has made due */
} own __attribute__((tls_model("initial-exec")));

/* The next reading comes at random, so that a loop's rhythm cannot hide a call. */
static uint64_t read_clock(uint64_t called)
{
    uint64_t now = recorder_now(), took = since(called, now);

    if (took >= STALL_NS) {
        own.steady = READ_AT_FIRST - READ_AFTER_STALL;
        return now;
    }
    own.usual_ns = (uint32_t)((own.usual_ns * (REMEMBERED - 1) + took) / REMEMBERED);
    if (own.steady < READ_AT_FIRST)
        own.steady++;
    else
        own.unread = (uint32_t)hash_to_bits(now, UNREAD_BITS);
    return now;
}

uint64_t returns_time(uint64_t called)
{
    if (SELDOM(!own.unread))
        return read_clock(called);
    own.unread--;
    return called + own.usual_ns;
}
