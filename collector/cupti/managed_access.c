#include "collector/cupti/managed_access.h"

#include "collector/recording/recorder.h"

#include <pthread.h>

enum { STACKS = 1024, WATCHES = 512, TRIAL_BLOCKS = 4, CLEAN_BLOCKS_NEEDED = 2 };

#define STILL_HELD UINT64_MAX

static struct evidence {
    uint32_t stack;
    uint32_t watched, clean;
    bool has_freed, host_touched;
} by_stack[STACKS];

static struct watch {
    uint32_t stack;
    bool gpu_touched;
    uint64_t address, bytes, start, end;
} watches[WATCHES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t watch_count;
static atomic_bool distrusted;

/* A stack that takes another's slot starts with no evidence, which is the safe side. */
static struct evidence *evidence_of(uint32_t stack)
{
    struct evidence *evidence = &by_stack[stack % STACKS];

    if (evidence->stack != stack)
        *evidence = (struct evidence){.stack = stack};
    return evidence;
}

static bool is_gpu_only(const struct evidence *evidence)
{
    return evidence->stack && evidence->clean >= CLEAN_BLOCKS_NEEDED && !evidence->host_touched &&
           !distrusted;
}

bool managed_access_watch(uint32_t stack, uint64_t address, uint64_t bytes)
{
    pthread_mutex_lock(&lock);

    struct evidence *evidence = evidence_of(stack);
    bool watched = evidence->has_freed && !evidence->host_touched && watch_count < WATCHES &&
                   (evidence->watched < TRIAL_BLOCKS || is_gpu_only(evidence));

    if (watched) {
        watches[watch_count++] =
            (struct watch){stack, false, address, bytes, recorder_now(), STILL_HELD};
        evidence->watched++;
    }
    pthread_mutex_unlock(&lock);
    return watched;
}

void managed_access_release(uint32_t stack, uint64_t address)
{
    pthread_mutex_lock(&lock);
    evidence_of(stack)->has_freed = true;
    for (struct watch *watch = watches; watch < watches + watch_count; watch++)
        if (watch->address == address && watch->stack == stack && watch->end == STILL_HELD)
            watch->end = recorder_now();
    pthread_mutex_unlock(&lock);
}

bool managed_access_is_gpu_only(uint32_t stack)
{
    pthread_mutex_lock(&lock);

    bool answer = is_gpu_only(evidence_of(stack));

    pthread_mutex_unlock(&lock);
    return answer;
}

void managed_access_observe(bool by_host, uint64_t address, uint64_t bytes, uint64_t time)
{
    pthread_mutex_lock(&lock);
    for (struct watch *watch = watches; watch < watches + watch_count; watch++) {
        if (address >= watch->address + watch->bytes || address + bytes <= watch->address ||
            time < watch->start || time > watch->end)
            continue;
        if (by_host)
            evidence_of(watch->stack)->host_touched = true;
        else
            watch->gpu_touched = true;
    }
    pthread_mutex_unlock(&lock);
}

void managed_access_settle(uint64_t time)
{
    pthread_mutex_lock(&lock);
    for (size_t i = watch_count; i-- > 0;) {
        struct evidence *evidence = evidence_of(watches[i].stack);

        if (watches[i].end >= time && !evidence->host_touched)
            continue;
        evidence->clean += watches[i].gpu_touched && evidence->clean < CLEAN_BLOCKS_NEEDED;
        evidence->watched -= evidence->watched > 0;
        watches[i] = watches[--watch_count];
    }
    pthread_mutex_unlock(&lock);
}

void managed_access_distrust(void)
{
    distrusted = true;
}
