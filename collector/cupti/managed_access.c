#include "collector/cupti/managed_access.h"

#include "collector/recording/recorder.h"
#include "common/util/lock.h"

enum { STACKS = 1024, WATCHES = 512, TRIAL_BLOCKS = 4, CLEAN_BLOCKS_NEEDED = 2 };

#define STILL_HELD UINT64_MAX

static struct access_evidence {
    uint32_t stack;
    uint32_t watched, clean;
    bool has_freed, host_touched;
} by_stack[STACKS];

static struct watched_block {
    uint32_t stack;
    bool gpu_touched;
    uint64_t address, bytes, start, end;
} watches[WATCHES];

static struct lock lock;
static size_t watch_count;
static atomic_bool distrusted;

/* Whatever cannot be noted makes the evidence incomplete. */
static bool take_lock(void)
{
    if (lock_take(&lock))
        return true;
    distrusted = true;
    return false;
}

/* A stack that takes another's slot starts with no evidence, which is the safe side. */
static struct access_evidence *evidence_of(uint32_t stack)
{
    struct access_evidence *evidence = &by_stack[stack % STACKS];

    if (evidence->stack != stack)
        *evidence = (struct access_evidence){.stack = stack};
    return evidence;
}

static bool is_gpu_only(const struct access_evidence *evidence)
{
    return evidence->stack && evidence->clean >= CLEAN_BLOCKS_NEEDED && !evidence->host_touched &&
           !distrusted;
}

bool managed_access_watch(uint32_t stack, uint64_t address, uint64_t bytes)
{
    if (!take_lock())
        return false;

    struct access_evidence *evidence = evidence_of(stack);
    bool watched = evidence->has_freed && !evidence->host_touched && watch_count < WATCHES &&
                   (evidence->watched < TRIAL_BLOCKS || is_gpu_only(evidence));

    if (watched) {
        watches[watch_count++] =
            (struct watched_block){stack, false, address, bytes, recorder_now(), STILL_HELD};
        evidence->watched++;
    }
    lock_release(&lock);
    return watched;
}

void managed_access_release(uint32_t stack, uint64_t address)
{
    if (!take_lock())
        return;
    evidence_of(stack)->has_freed = true;
    for (struct watched_block *watch = watches; watch < watches + watch_count; watch++)
        if (watch->address == address && watch->stack == stack && watch->end == STILL_HELD)
            watch->end = recorder_now();
    lock_release(&lock);
}

bool managed_access_is_gpu_only(uint32_t stack)
{
    if (!take_lock())
        return false;

    bool answer = is_gpu_only(evidence_of(stack));

    lock_release(&lock);
    return answer;
}

void managed_access_observe(bool by_host, uint64_t address, uint64_t bytes, uint64_t time)
{
    if (!take_lock())
        return;
    for (struct watched_block *watch = watches; watch < watches + watch_count; watch++) {
        if (address >= watch->address + watch->bytes || address + bytes <= watch->address ||
            time < watch->start || time > watch->end)
            continue;
        if (by_host)
            evidence_of(watch->stack)->host_touched = true;
        else
            watch->gpu_touched = true;
    }
    lock_release(&lock);
}

void managed_access_settle(uint64_t time)
{
    if (!take_lock())
        return;
    for (size_t i = watch_count; i-- > 0;) {
        struct access_evidence *evidence = evidence_of(watches[i].stack);

        if (watches[i].end >= time && !evidence->host_touched)
            continue;
        evidence->clean += watches[i].gpu_touched && evidence->clean < CLEAN_BLOCKS_NEEDED;
        evidence->watched -= evidence->watched > 0;
        watches[i] = watches[--watch_count];
    }
    lock_release(&lock);
}

void managed_access_distrust(void)
{
    distrusted = true;
}
