#include "collector/touches.h"

#include "collector/recorder.h"

#include <pthread.h>

enum { SITES = 1024, WATCHES = 512, TRIAL_BLOCKS = 4, CLEAN_BLOCKS_NEEDED = 2 };

#define STILL_HELD UINT64_MAX

static struct site {
    uint32_t id;
    uint32_t watched, clean;
    bool has_freed, host_touched;
} sites[SITES];

static struct watch {
    uint32_t site;
    bool gpu_touched;
    uint64_t address, bytes, start, end;
} watches[WATCHES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t watch_count;
static atomic_bool distrusted;

/* A site that takes another's slot starts with no evidence, which is the safe side. */
static struct site *site_of(uint32_t id)
{
    struct site *site = &sites[id % SITES];

    if (site->id != id)
        *site = (struct site){.id = id};
    return site;
}

static bool is_gpu_only(const struct site *site)
{
    return site->id && site->clean >= CLEAN_BLOCKS_NEEDED && !site->host_touched && !distrusted;
}

bool touches_watch(uint32_t id, uint64_t address, uint64_t bytes)
{
    pthread_mutex_lock(&lock);

    struct site *site = site_of(id);
    bool watched = site->has_freed && !site->host_touched && watch_count < WATCHES &&
                   (site->watched < TRIAL_BLOCKS || is_gpu_only(site));

    if (watched) {
        watches[watch_count++] =
            (struct watch){id, false, address, bytes, recorder_now(), STILL_HELD};
        site->watched++;
    }
    pthread_mutex_unlock(&lock);
    return watched;
}

void touches_release(uint32_t id, uint64_t address)
{
    pthread_mutex_lock(&lock);
    site_of(id)->has_freed = true;
    for (struct watch *watch = watches; watch < watches + watch_count; watch++)
        if (watch->address == address && watch->site == id && watch->end == STILL_HELD)
            watch->end = recorder_now();
    pthread_mutex_unlock(&lock);
}

bool touches_is_gpu_only(uint32_t id)
{
    pthread_mutex_lock(&lock);

    bool answer = is_gpu_only(site_of(id));

    pthread_mutex_unlock(&lock);
    return answer;
}

void touches_observe(bool by_host, uint64_t address, uint64_t bytes, uint64_t time)
{
    pthread_mutex_lock(&lock);
    for (struct watch *watch = watches; watch < watches + watch_count; watch++) {
        if (address >= watch->address + watch->bytes || address + bytes <= watch->address ||
            time < watch->start || time > watch->end)
            continue;
        if (by_host)
            site_of(watch->site)->host_touched = true;
        else
            watch->gpu_touched = true;
    }
    pthread_mutex_unlock(&lock);
}

void touches_settle(uint64_t time)
{
    pthread_mutex_lock(&lock);
    for (size_t i = watch_count; i-- > 0;) {
        struct site *site = site_of(watches[i].site);

        if (watches[i].end >= time && !site->host_touched)
            continue;
        site->clean += watches[i].gpu_touched && site->clean < CLEAN_BLOCKS_NEEDED;
        site->watched -= site->watched > 0;
        watches[i] = watches[--watch_count];
    }
    pthread_mutex_unlock(&lock);
}

void touches_distrust(void)
{
    distrusted = true;
}
