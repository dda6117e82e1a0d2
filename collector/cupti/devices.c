#include "collector/cupti/devices.h"

#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "common/util/patience.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum sampling_claim { UNCLAIMED, BEING_CLAIMED, CLAIMED };

static char uuids[TRACE_MAX_DEVICES][2 * DEVICE_UUID_SIZE + 1];
static _Atomic enum sampling_claim claims[TRACE_MAX_DEVICES];
static atomic_bool is_used[TRACE_MAX_DEVICES];

void devices_describe(struct record_device *device, const char *name,
                      const unsigned char uuid[DEVICE_UUID_SIZE])
{
    for (size_t i = 0; i < DEVICE_UUID_SIZE; i++)
        snprintf(uuids[device->ordinal] + 2 * i, 3, "%02x", uuid[i]);
    device->name = intern_string(name);
    device->uuid = intern_string(uuids[device->ordinal]);
    recorder_write(&(struct record){RECORD_DEVICE, .device = *device});
}

const char *devices_uuid(uint32_t ordinal)
{
    return uuids[ordinal];
}

void devices_note_use(uint32_t ordinal)
{
    if (ordinal < TRACE_MAX_DEVICES)
        is_used[ordinal] = true;
}

bool devices_is_used(uint32_t ordinal)
{
    return is_used[ordinal];
}

/* Not TMPDIR, which ranks on one host may not share. With no lock to be had, CUPTI decides. */
static bool lock_file(const char *uuid)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK;
    char path[96];

    snprintf(path, sizeof path, "/tmp/.cuprof-sampling-%s", uuid);

    int fd = open(path, flags | O_CREAT | O_EXCL, 0444);

    if (fd >= 0)
        fchmod(fd, 0444);
    else
        fd = open(path, flags);
    if (fd < 0)
        return true;

    bool is_ours = flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    /* A mapping holds the lock until exit, with no descriptor that the program could close. */
    void *holder = is_ours ? mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0) : MAP_FAILED;

    if (holder != MAP_FAILED)
        madvise(holder, 1, MADV_DONTFORK);
    close(fd);
    return is_ours;
}

/* One thread at a time, since two would each take the other for another process. */
bool devices_claim_sampling(uint32_t ordinal)
{
    struct patience patience = {NS_PER_S};
    enum sampling_claim claim = UNCLAIMED;
    int cancel_state;

    if (ordinal >= TRACE_MAX_DEVICES)
        return false;
    for (; !atomic_compare_exchange_strong(&claims[ordinal], &claim, BEING_CLAIMED);
         claim = UNCLAIMED)
        if (claim == CLAIMED || !patience_nap(&patience))
            return claim == CLAIMED;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    bool is_ours = lock_file(uuids[ordinal]);

    claims[ordinal] = is_ours ? CLAIMED : UNCLAIMED;
    pthread_setcancelstate(cancel_state, NULL);
    return is_ours;
}
