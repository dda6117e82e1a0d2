/* A place holds the bytes of a small trace with no log: a header, and a digest in its first slot.
 */
#include "report/runs/shelf.h"

#include "common/trace/codec.h"
#include "report/input/digest.h"
#include "report/input/pack.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

void shelf_open(struct shelf *shelf)
{
    shelf->file = shelf->file ? shelf->file : pack_scratch_file();
}

void shelf_close(struct shelf *shelf)
{
    if (shelf->file)
        fclose(shelf->file);
}

static bool copy(int from, uint64_t from_offset, int to, uint64_t to_offset, size_t size)
{
    void *bytes = checked_realloc(NULL, size, 1);
    bool is_copied = pread(from, bytes, size, (off_t)from_offset) == (ssize_t)size &&
                     pwrite(to, bytes, size, (off_t)to_offset) == (ssize_t)size;

    free(bytes);
    return is_copied;
}

static bool write_digest(int fd, struct profile *profile, uint64_t position)
{
    struct replay *replay = profile->replay;
    struct trace_header header = {replay->header.identity, .progress.log_offset = TRACE_HEADER_SIZE,
                                  .keeping.slot_size = INT32_MAX};
    struct stream_part rest = {position, .from_ns = larger(replay->digested_ns, 1)};
    struct carry carry = {.arena = &replay->arena};

    header.identity.ring_size = 1;
    header.identity.checksum = trace_identity_checksum(&header.identity);
    profile_save(profile, &carry);

    bool is_written =
        !carry.fault && pwrite(fd, &header, sizeof header, 0) == sizeof header &&
        digest_write(fd, &header, &replay->catalog, &rest, carry.bytes, carry.size) == GAVE_UP_NOT;

    carry_end(&carry);
    return is_written;
}

void shelf_put(struct shelf *shelf, struct shelf_place *place, struct profile *profile)
{
    uint64_t position = trace_reader_tell(profile->replay->reader);

    if (!shelf->file || (place->size && place->position == position))
        return;

    int fd = memfd_create("digest", MFD_CLOEXEC);
    off_t end = fd >= 0 && write_digest(fd, profile, position) ? lseek(fd, 0, SEEK_END) : 0;
    size_t size = end > 0 ? (size_t)end : 0;

    if (size > place->room) {
        place->room = size + size / 2;
        place->offset = atomic_fetch_add(&shelf->end, place->room);
    }
    place->size = copy(fd, 0, fileno(shelf->file), place->offset, size) ? size : 0;
    place->position = position;
    if (fd >= 0)
        close(fd);
}

bool shelf_take(const struct shelf *shelf, const struct shelf_place *place, struct profile *profile)
{
    int fd = memfd_create("digest", MFD_CLOEXEC);
    const char *problem = NULL;
    struct stream_part rest;
    struct record record;
    size_t size = 0;
    uint8_t *records = fd >= 0 && copy(fileno(shelf->file), place->offset, fd, 0, place->size)
                           ? digest_read(fd, &size, &rest, &problem)
                           : NULL;
    bool is_sound = records;

    for (const uint8_t *in = records; is_sound && in < records + size;)
        is_sound = codec_decode(&in, records + size, &record) == DECODE_OK &&
                   !catalog_add(&profile->replay->catalog, &record);
    free(records);
    if (fd >= 0)
        close(fd);
    trace_reader_seek(profile->replay->reader, place->position);
    return is_sound;
}
