#include "collector/cupti/devices.h"

#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

static char uuids[TRACE_MAX_DEVICES][2 * DEVICE_UUID_SIZE + 1];
static bool claimed[TRACE_MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void devices_describe(struct record_device *device, const char *name,
                      const unsigned char uuid[DEVICE_UUID_SIZE])
{
    for (size_t i = 0; i < DEVICE_UUID_SIZE; i++)
        snprintf(uuids[device->ordinal] + 2 * i, 3, "%02x", uuid[i]);
    device->name = intern_string(name);
    device->uuid = intern_string(uuids[device->ordinal]);
    recorder_write(&(struct record){RECORD_DEVICE, .device = *device});
}

/* Not TMPDIR, which ranks on one host may not share. With no lock to be had, CUPTI decides. */
static bool take_lock(const char *uuid)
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

bool devices_claim_sampling(uint32_t ordinal)
{
    if (ordinal >= TRACE_MAX_DEVICES)
        return false;
    pthread_mutex_lock(&lock);

    bool is_ours = claimed[ordinal] = claimed[ordinal] || take_lock(uuids[ordinal]);

    pthread_mutex_unlock(&lock);
    return is_ours;
}
