#include "preload/deep/copies.h"

#include "collector/cupti/origins.h"
#include "collector/recording/hash.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "common/util/heat.h"
#include "common/util/lock.h"
#include "common/util/patience.h"
#include "preload/deep/places.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"

#include <stdlib.h>

enum { UPLOADS = 4096, SMALLEST_HASHED = 256, CHUNK = 4 << 20, CHANGES_BEFORE_GIVING_UP = 3 };

#define SOON_NS NS_PER_S
#define VERY_SOON_NS (5 * NS_PER_MS)

/* The last upload to each of the most recent device addresses. */
static struct last_upload {
    uint64_t address, bytes, hash; /* bytes is 0 until the first is hashed */
    unsigned changes;              /* uploads in a row that differed from the one before */
} uploads[UPLOADS];

static struct lock lock;

/* A table that has missed a change could name bytes that have a new owner, so it is given up. */
static bool take_lock(void)
{
    static atomic_bool is_given_up;

    if (!is_given_up && lock_take(&lock))
        return true;
    if (!atomic_exchange(&is_given_up, true))
        note_write(NOTE_OTHER, "a thread stopped inside cuprof, so from then on --deep did not "
                               "check what the device still held");
    return false;
}

static struct last_upload *slot_of(uint64_t address)
{
    return &uploads[(address * UINT64_C(0x9e3779b97f4a7c15) >> 32) % UPLOADS];
}

/* In chunks, so that the device's copy can be hashed through a small buffer. */
static uint64_t hash_host(const char *bytes, uint64_t size)
{
    uint64_t hash = 0;

    for (uint64_t at = 0; at < size; at += CHUNK)
        hash = hash_bytes(bytes + at, size - at < CHUNK ? size - at : CHUNK, hash);
    return hash;
}

static bool hash_device(const struct last_upload *upload, CUstream stream, uint64_t *hash)
{
    char *buffer = malloc(upload->bytes < CHUNK ? upload->bytes : CHUNK);
    bool ok = buffer;

    *hash = 0;
    origins_hide_begin();
    for (uint64_t at = 0; ok && at < upload->bytes; at += CHUNK) {
        size_t size = upload->bytes - at < CHUNK ? upload->bytes - at : CHUNK;

        ok = driver.download(buffer, upload->address + at, size, stream) == CUDA_SUCCESS &&
             driver.stream_wait(stream) == CUDA_SUCCESS;
        if (ok)
            *hash = hash_bytes(buffer, size, *hash);
    }
    origins_hide_end();
    free(buffer);
    return ok;
}

/*
 * A check waits only where the program's own call would have. An asynchronous copy from pageable
 * memory may or may not, so there the wait has a limit. A stream that outlasts it may be waiting
 * for the host, so later waits are short.
 */
enum check_time { IF_IDLE, IF_IDLE_SOON, AFTER_STREAM, AFTER_DEVICE };

static bool is_ready(CUstream stream, enum check_time when)
{
    static atomic_bool has_waited_in_vain;
    struct patience patience = {has_waited_in_vain ? VERY_SOON_NS : SOON_NS};

    while (when == IF_IDLE_SOON && driver.stream_query(stream) == CUDA_ERROR_NOT_READY &&
           patience_nap(&patience))
        continue;
    if (!patience.left_ns)
        has_waited_in_vain = true;
    return (when == AFTER_DEVICE   ? driver.context_wait()
            : when == AFTER_STREAM ? driver.stream_wait(stream)
                                   : driver.stream_query(stream)) == CUDA_SUCCESS;
}

/* Returns the time that the check itself took, after any wait. */
static uint64_t check_device(uint64_t address, CUstream stream, enum check_time when)
{
    uint64_t time = recorder_now(), spent = 0, hash;

    if (!take_lock())
        return 0;

    struct last_upload upload = *slot_of(address);

    if (when == AFTER_DEVICE && upload.address == address)
        slot_of(address)->address = 0;
    lock_release(&lock);
    if (upload.address != address || !upload.bytes || upload.changes >= CHANGES_BEFORE_GIVING_UP ||
        !interlock_enter_wait())
        return 0;
    if (is_ready(stream, when)) {
        uint64_t start = recorder_now();

        if (hash_device(&upload, stream, &hash))
            recorder_write(&(struct record){RECORD_HASH, .hash = {.time = time,
                                                                  .kind = HASH_DEVICE_CHECK,
                                                                  .hash = hash,
                                                                  .bytes = upload.bytes,
                                                                  .device_address = address}});
        spent = recorder_now() - start;
    }
    interlock_leave_wait();
    recorder_progress()->deep_ns += spent;
    return spent;
}

COLD struct deep_copy deep_before_copy(uint64_t target, uint64_t source, uint64_t bytes,
                                       CUstream stream, bool is_async)
{
    struct deep_copy copy = {.stream = stream};

    if (bytes < SMALLEST_HASHED)
        return copy;

    int to_device = 0, from_device = 0;
    enum memory_place to = place_of(target, &to_device), from = place_of(source, &from_device);

    if (to == ON_DEVICE && from <= PINNED) {
        copy.spent_ns = check_device(target, stream,
                                     !is_async        ? AFTER_STREAM
                                     : from == PINNED ? IF_IDLE
                                                      : IF_IDLE_SOON);
        copy.hash = (struct record_hash){.kind = HASH_UPLOAD,
                                         .bytes = bytes,
                                         .device_address = target,
                                         .host_address = source,
                                         .device = (uint64_t)to_device};
    } else if (from == ON_DEVICE && to <= PINNED) {
        copy.hash = (struct record_hash){.kind = HASH_DOWNLOAD,
                                         .bytes = bytes,
                                         .device_address = source,
                                         .host_address = target,
                                         .device = (uint64_t)from_device};
    }
    copy.is_pending = is_async && (to == PINNED || from == PINNED);
    return copy;
}

static void finish_hash(struct record_hash *hash)
{
    uint64_t start = recorder_now();

    hash->time = start;
    hash->hash = hash_host((const char *)hash->host_address, hash->bytes);
    recorder_write(&(struct record){RECORD_HASH, .hash = *hash});
    if (hash->kind == HASH_UPLOAD && take_lock()) {
        struct last_upload *last = slot_of(hash->device_address);
        bool differs = last->bytes && last->hash != hash->hash;

        if (last->address == hash->device_address)
            *last = (struct last_upload){last->address, hash->bytes, hash->hash,
                                         differs ? last->changes + 1 : 0};
        lock_release(&lock);
    }
    recorder_progress()->deep_ns += recorder_now() - start;
}

static void CUDA_CB finish_in_stream(void *hash)
{
    finish_hash(hash);
    free(hash);
}

/* Now, because the block may have a new owner by the time that the stream hashes the upload. */
static void claim_slot(uint64_t address)
{
    if (!take_lock())
        return;
    if (slot_of(address)->address != address)
        *slot_of(address) = (struct last_upload){address};
    lock_release(&lock);
}

COLD void deep_after_copy(struct deep_copy *copy, uint32_t stack)
{
    copy->hash.stack = stack;
    if (!copy->hash.bytes)
        return;
    if (copy->hash.kind == HASH_UPLOAD)
        claim_slot(copy->hash.device_address);
    if (!copy->is_pending) {
        finish_hash(&copy->hash);
        return;
    }

    /* In stream order, so whatever the program uses to wait for the copy waits for this too. */
    struct record_hash *later = malloc(sizeof *later);

    if (!later)
        return;
    *later = copy->hash;
    if (driver.launch_host(copy->stream, finish_in_stream, later) != CUDA_SUCCESS)
        free(later);
}

uint64_t deep_before_free(uint64_t address)
{
    return address ? check_device(address, NULL, AFTER_DEVICE) : 0;
}

void deep_forget_uploads(uint64_t address, uint64_t bytes)
{
    if (!take_lock())
        return;
    for (struct last_upload *upload = uploads; upload < uploads + UPLOADS; upload++)
        if (upload->address - address < bytes)
            upload->address = 0;
    lock_release(&lock);
}
