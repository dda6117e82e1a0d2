#include "collector/cupti/overlaps.h"

#include "collector/recording/hash.h"
#include "common/util/lock.h"

enum { STREAM_BITS = 10 };

/* The kernel that ended last on each stream. CUPTI numbers streams in a row, so few collide. */
static struct last_kernel {
    uint32_t context, stream;
    uint64_t start, end;
} lasts[1 << STREAM_BITS];

static struct lock lock;

uint64_t overlaps_own_start(uint32_t context, uint32_t stream, uint64_t start, uint64_t end)
{
    struct last_kernel *last = &lasts[hash_to_bits((uint64_t)context << 32 | stream, STREAM_BITS)];
    uint64_t own_start = start;

    if (!lock_take(&lock))
        return start;

    bool is_same_stream = last->context == context && last->stream == stream;

    /* One that ends first has not waited. */
    if (!is_same_stream || end >= last->end) {
        if (is_same_stream && last->start <= start && start < last->end)
            own_start = last->end;
        *last = (struct last_kernel){context, stream, start, end};
    }
    lock_release(&lock);
    return own_start;
}
