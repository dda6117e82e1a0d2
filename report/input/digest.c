#include "report/input/digest.h"

#include "common/trace/codec.h"
#include "common/trace/file.h"
#include "report/input/pack.h"
#include "report/util/figures.h"
#include "report/util/hashing.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum { LARGEST = 1 << 30, LEVEL = 1, TRIES = 20 };

static off_t slot_offset(const struct trace_header *header, uint64_t number)
{
    return (off_t)(TRACE_HEADER_SIZE + header->identity.ring_size + header->keeping.log_size +
                   number % 2 * header->keeping.slot_size);
}

static uint8_t *read_slot(int fd, const struct trace_header *header, size_t *size)
{
    off_t offset = slot_offset(header, header->keeping.digests - 1);
    uint8_t *packed, *plain = NULL;
    uint64_t packed_size;

    if (pread(fd, &packed_size, sizeof packed_size, offset) != sizeof packed_size ||
        packed_size > smaller(header->keeping.slot_size, LARGEST))
        return NULL;
    packed = checked_realloc(NULL, packed_size, 1);
    if (pread(fd, packed, packed_size, offset + (off_t)sizeof packed_size) ==
            (ssize_t)packed_size &&
        (*size = ZSTD_getFrameContentSize(packed, packed_size)) <= LARGEST) {
        plain = checked_realloc(NULL, *size, 1);
        if (ZSTD_decompress(plain, *size, packed, packed_size) != *size) {
            free(plain);
            plain = NULL;
        }
    }
    free(packed);
    return plain;
}

uint8_t *digest_read(int fd, size_t *size, struct stream_part *part, const char **problem)
{
    char error[TRACE_ERROR_SIZE];
    struct trace_header header;
    struct record first;

    *part = STREAM_WHOLE;
    *size = 0;

    /* A slot is written again once two more digests have begun. */
    for (uint64_t tried = 0; trace_read_header(fd, &header, error);) {
        if (!header.keeping.digests)
            return NULL;
        if (header.keeping.digests == tried)
            break;
        tried = header.keeping.digests;

        uint8_t *records = read_slot(fd, &header, size);
        const uint8_t *in = records;

        if (in && codec_decode(&in, in + *size, &first) == DECODE_OK &&
            first.type == RECORD_DIGEST) {
            *part = (struct stream_part){first.digest.position, first.digest.seen,
                                         first.digest.until, UINT64_MAX};
            return records;
        }
        free(records);
    }
    *problem = "the digest of its earlier part is damaged or cut off, so no total can be given";
    return NULL;
}

/* Compresses records into a slot as they come. With no `zstd`, it only adds up their size. */
struct slot_writer {
    ZSTD_CCtx *zstd;
    int fd;
    off_t at, end;
    uint64_t plain_size;
    enum trace_giving_up result;
};

static void compress(struct slot_writer *out, const void *bytes, size_t size,
                     ZSTD_EndDirective mode)
{
    ZSTD_inBuffer plain = {bytes, size};
    uint8_t buffer[1 << 16];

    for (size_t left = 1; !out->result && (mode == ZSTD_e_end ? left > 0 : plain.pos < size);) {
        ZSTD_outBuffer packed = {buffer, sizeof buffer};

        left = ZSTD_compressStream2(out->zstd, &packed, &plain, mode);
        if (out->at + (off_t)packed.pos > out->end)
            out->result = GAVE_UP_TOO_LARGE;
        else if (ZSTD_isError(left) || (packed.pos && pwrite(out->fd, buffer, packed.pos,
                                                             out->at) != (ssize_t)packed.pos))
            out->result = GAVE_UP_FAILED;
        out->at += (off_t)packed.pos;
    }
}

static void put(struct slot_writer *out, const struct record *record)
{
    uint8_t wire[CODEC_MAX_RECORD];
    size_t size = codec_encode(record, wire);

    if (out->zstd)
        compress(out, wire, size, ZSTD_e_continue);
    else
        out->plain_size += size;
}

static void put_stack(struct slot_writer *out, const struct catalog *catalog, uint64_t id)
{
    uint8_t data[TRACE_MAX_DEPTH * 2 * CODEC_MAX_NUMBER], *end = data;
    uint64_t frames[TRACE_MAX_DEPTH];
    size_t depth = catalog_frames(catalog_stack(catalog, id), frames);

    for (size_t i = 0; i < depth; i++) {
        const struct raw_frame *frame = &catalog->frames.at[frames[i]];

        end = codec_put_number(codec_put_number(end, frame->module), frame->offset);
    }
    put(out, &(struct record){RECORD_STACK, (uint32_t)(end - data), data, .id = id});
}

static void put_digest(struct slot_writer *out, const struct catalog *catalog,
                       const struct record_digest *digest, const uint8_t *state, size_t size)
{
    put(out, &(struct record){RECORD_DIGEST, .digest = *digest});
    for (size_t type = 0; type < RECORD_ID_TYPES; type++)
        VEC_EACH(definition, catalog->by_type[type])
            put(out, &(*definition)->record);
    for (uint64_t id = 1; id <= catalog->stacks.count; id++)
        put_stack(out, catalog, id);
    VEC_EACH(device, catalog->devices)
        put(out, &(struct record){RECORD_DEVICE, .device = *device});
    VEC_EACH(variable, catalog->variables)
        put(out, &(struct record){RECORD_VARIABLE, .variable = *variable});
    VEC_EACH(packed, catalog->symbol_list)
        VEC_EACH(symbol, (*packed)->frames)
            put(out, &(struct record){RECORD_SYMBOL, .symbol = *symbol});
    for (uint64_t at = 0; at < size; at += TRACE_MAX_DATA)
        put(out, &(struct record){RECORD_STATE, (uint32_t)smaller(size - at, TRACE_MAX_DATA),
                                  state + at, .state.offset = at});
}

/* The frame must begin with its plain size, so the records are made twice rather than held. */
static enum trace_giving_up write_slot(int fd, const struct trace_header *header,
                                       const struct catalog *catalog,
                                       const struct record_digest *digest, const uint8_t *state,
                                       size_t size)
{
    off_t slot = slot_offset(header, header->keeping.digests),
          frame = slot + (off_t)sizeof(uint64_t);
    struct slot_writer out = {NULL, fd, frame, slot + (off_t)header->keeping.slot_size};

    put_digest(&out, catalog, digest, state, size);
    if (out.plain_size > LARGEST)
        return GAVE_UP_TOO_LARGE;
    out.zstd = ZSTD_createCCtx();
    if (!out.zstd)
        return GAVE_UP_FAILED;
    ZSTD_CCtx_setParameter(out.zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(out.zstd, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(out.zstd, out.plain_size);
    put_digest(&out, catalog, digest, state, size);
    compress(&out, NULL, 0, ZSTD_e_end);
    ZSTD_freeCCtx(out.zstd);
    if (!out.result && !digest_set_word(fd, (size_t)slot, (uint64_t)(out.at - frame)))
        return GAVE_UP_FAILED;
    return out.result;
}

bool digest_set_word(int fd, size_t offset, uint64_t value)
{
    return pwrite(fd, &value, sizeof value, (off_t)offset) == sizeof value;
}

/* A kill before the count moves leaves the earlier digest, and one after it only wastes room. */
enum trace_giving_up digest_write(int fd, const struct trace_header *header,
                                  const struct catalog *catalog, const struct stream_part *rest,
                                  const uint8_t *state, size_t size)
{
    struct record_digest digest = {rest->from_ns, rest->position, rest->seen,
                                   XXH3_64bits(state, size)};
    enum trace_giving_up result = write_slot(fd, header, catalog, &digest, state, size);

    if (result == GAVE_UP_NOT && !(DIGEST_SET_WORD(fd, digests, header->keeping.digests + 1) &&
                                   DIGEST_SET_WORD(fd, log_start, rest->position)))
        return GAVE_UP_FAILED;
    return result;
}

/* Returns whether the records ended where they should. */
static bool copy_log(FILE *out, struct trace_reader *live, const struct stream_part *part)
{
    enum read_status status;
    struct record record;
    uint8_t wire[CODEC_MAX_RECORD];

    trace_reader_seek(live, part->position);
    for (uint64_t at = part->position; (status = trace_reader_next(live, &record)) == READ_RECORD &&
                                       record.size <= TRACE_MAX_DATA;
         at = trace_reader_tell(live))
        if (stream_part_holds(part, &record, at))
            fwrite_unlocked(wire, 1, codec_encode(&record, wire), out);
    return status == READ_END;
}

/* The digest is read first, so that the log then reaches at least as far as the digest has seen. */
static const char *copy_trace(FILE *out, struct trace_reader *live, char error[TRACE_ERROR_SIZE])
{
    static const uint8_t damage[CODEC_MAX_PREFIX];
    const char *problem = NULL;
    struct stream_part part;
    size_t size;
    uint8_t *digest = digest_read(trace_reader_descriptor(live), &size, &part, &problem);

    if (!problem && !trace_reader_refresh(live, error))
        problem = "damaged header";
    fseeko(out, TRACE_HEADER_SIZE, SEEK_SET);
    if (digest)
        fwrite(digest, 1, size, out);
    free(digest);
    if (problem)
        return problem;

    /* A copy of a trace that is damaged or cut is made so too. */
    if (!copy_log(out, live, &part))
        fwrite(damage, 1, sizeof damage, out);

    struct trace_header header = *trace_reader_header(live);

    header.progress.head = header.progress.tail =
        (uint64_t)ftello(out) - TRACE_HEADER_SIZE + trace_reader_is_cut(live);
    header.progress.log_offset = TRACE_HEADER_SIZE;
    header.keeping = (struct trace_keeping){.gave_up = header.keeping.gave_up,
                                            .is_automatic = header.keeping.is_automatic};
    fseeko(out, 0, SEEK_SET);
    fwrite(&header, sizeof header, 1, out);
    if (fflush(out) == 0 && !ferror(out))
        return NULL;
    return header.keeping.is_automatic ? "no room on the disk for a copy of it"
                                       : "no room in TMPDIR for a copy of it";
}

/* A trace that folded by itself is sized for its own disk, which may be far larger than TMPDIR. */
static FILE *open_scratch(struct trace_reader *live)
{
    char path[PATH_MAX];
    FILE *beside = trace_reader_header(live)->keeping.is_automatic &&
                           trace_path_of(trace_reader_descriptor(live), path)
                       ? pack_scratch_file_in(dirname(path))
                       : NULL;

    return beside ? beside : pack_scratch_file();
}

struct trace_reader *digest_snapshot(struct trace_reader *live, char error[TRACE_ERROR_SIZE])
{
    const char *problem = NULL;

    for (int try = 0; !problem && try < TRIES; try++) {
        FILE *out = open_scratch(live);

        problem = out ? copy_trace(out, live, error) : "cannot make a copy of it in TMPDIR";

        bool is_good = !problem && !trace_reader_is_overtaken(live);
        int fd = is_good ? fcntl(fileno(out), F_DUPFD_CLOEXEC, 0) : -1;

        if (out)
            fclose(out);
        if (is_good)
            return trace_reader_open(fd, error);
    }
    snprintf(error, TRACE_ERROR_SIZE, "%s",
             problem ? problem : "it is overwritten faster than it can be read; raise --keep");
    return NULL;
}
