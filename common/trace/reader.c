#include "common/trace/reader.h"

#include "common/trace/codec.h"
#include "common/trace/ring_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 4 * CODEC_MAX_RECORD };

struct trace_reader {
    int fd;
    struct trace_header header;
    uint64_t log_offset;
    uint64_t log_end; /* positions below this are read from the log */
    uint64_t end;
    uint8_t *ring; /* a copy of the positions from ring_start to end */
    uint64_t ring_start;
    bool is_cut, is_overtaken;

    uint64_t buffer_start;
    const uint8_t *cursor, *filled;
    uint8_t buffer[BUFFER_SIZE];
};

static size_t read_at(int fd, void *out, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got = pread(fd, (char *)out + done, size - done, (off_t)(offset + done));

        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}

static const char *header_fault(const struct trace_header *header)
{
    const struct trace_identity *identity = &header->identity;
    const struct trace_progress *progress = &header->progress;
    uint64_t ring = identity->ring_size;

    if (identity->version == 0 || identity->checksum != trace_identity_checksum(identity))
        return "its checksum does not match";
    if (identity->run[sizeof identity->run - 1] || identity->host[sizeof identity->host - 1] ||
        identity->program[sizeof identity->program - 1])
        return "a name has no end";
    if (identity->ranks > TRACE_MAX_RANKS || identity->rank >= TRACE_MAX_RANKS)
        return "the rank is past the limit";
    if (ring == 0 || ring > TRACE_MAX_RING || (ring & (ring - 1)))
        return "the ring's size is past the limit";
    if (progress->log_offset != TRACE_HEADER_SIZE &&
        progress->log_offset != TRACE_HEADER_SIZE + ring)
        return "the log is out of place";
    if (progress->head > INT64_MAX / 2 || progress->tail > progress->head ||
        progress->head - progress->tail > ring)
        return "head and tail disagree";
    if (header->keeping.log_size >= TRACE_MAX_AMOUNT ||
        header->keeping.slot_size >= TRACE_MAX_AMOUNT ||
        (header->keeping.log_size &&
         (header->keeping.log_size < 2 * ring || header->keeping.slot_size < TRACE_HEADER_SIZE)))
        return "the sizes for --keep are out of range";
    return NULL;
}

bool trace_read_header(int fd, struct trace_header *header, char error[TRACE_ERROR_SIZE])
{
    enum { TRIES = 3 };
    const struct trace_identity *identity = &header->identity;
    const char *fault = NULL;

    /* A running writer can move the tail past the head that this read has just copied. */
    for (int try = 0; try < TRIES; try++) {
        memset(header, 0, sizeof *header);

        size_t size = read_at(fd, header, sizeof *header, 0);
        size_t magic = size < sizeof identity->magic ? size : sizeof identity->magic;

        if (size == 0 || memcmp(identity->magic, TRACE_MAGIC, magic) != 0) {
            snprintf(error, TRACE_ERROR_SIZE, "not a cuprof trace%s", size ? "" : ": it is empty");
            return false;
        }
        if (identity->version > TRACE_VERSION) {
            snprintf(error, TRACE_ERROR_SIZE,
                     "written in trace format %u by a newer cuprof; this one reads up to format %d",
                     identity->version, TRACE_VERSION);
            return false;
        }
        if (size < sizeof *header) {
            snprintf(error, TRACE_ERROR_SIZE, "cut inside its header, so it holds no records");
            return false;
        }
        fault = header_fault(header);
        if (!fault)
            return true;
    }
    snprintf(error, TRACE_ERROR_SIZE, "damaged header: %s", fault);
    return false;
}

static uint64_t copy_ring(struct trace_reader *reader, int fd, uint64_t tail, uint64_t head)
{
    uint64_t ring_size = reader->header.identity.ring_size;
    uint64_t offset = tail & (ring_size - 1);
    uint64_t size = head - tail;
    uint64_t first = size < ring_size - offset ? size : ring_size - offset;
    uint64_t got = read_at(fd, reader->ring, first, TRACE_HEADER_SIZE + offset);

    if (got == first)
        got += read_at(fd, reader->ring + first, size - first, TRACE_HEADER_SIZE);
    return got;
}

/* With the progress in the ring file, if `*ring_fd` is one that is ahead. Else that becomes -1. */
static bool read_latest_header(int fd, int *ring_fd, struct trace_header *header,
                               char error[TRACE_ERROR_SIZE])
{
    struct trace_header ring;
    bool has_ring = *ring_fd >= 0 && trace_read_header(*ring_fd, &ring, error);

    if (!trace_read_header(fd, header, error))
        return false;
    if (!has_ring || !ring_file_is_ahead(&ring, header)) {
        *ring_fd = -1;
        return true;
    }

    struct trace_progress *progress = &header->progress;

    /* These are the words that change in the trace alone. */
    ring.progress.log_offset = progress->log_offset;
    ring.progress.command_status = progress->command_status;
    ring.progress.run_traces = progress->run_traces;
    if (progress->ending != ENDING_UNKNOWN) {
        ring.progress.ending = progress->ending;
        ring.progress.ending_code = progress->ending_code;
    }
    *progress = ring.progress;
    return true;
}

static bool refresh(struct trace_reader *reader, int ring_fd, char error[TRACE_ERROR_SIZE])
{
    struct trace_header later;
    struct stat status;

    if (!read_latest_header(reader->fd, &ring_fd, &reader->header, error))
        return false;

    uint64_t head = reader->header.progress.head, tail = reader->header.progress.tail;

    free(reader->ring);
    reader->ring = malloc(head - tail + 1);
    if (!reader->ring) {
        snprintf(error, TRACE_ERROR_SIZE, "out of memory");
        return false;
    }
    reader->ring_start = tail;
    reader->end = tail + copy_ring(reader, ring_fd < 0 ? reader->fd : ring_fd, tail, head);

    /* What the writer drained meanwhile may be overwritten in our copy, but is in the log. */
    if (fstat(reader->fd, &status) != 0 || !read_latest_header(reader->fd, &ring_fd, &later, error))
        return false;
    reader->log_offset = later.progress.log_offset;
    reader->log_end = later.progress.tail < head ? later.progress.tail : head;
    if (reader->log_end < tail)
        reader->log_end = tail;
    if (reader->end < reader->log_end)
        reader->end = reader->log_end;

    uint64_t size = (uint64_t)status.st_size;
    uint64_t in_file = size > reader->log_offset ? size - reader->log_offset : 0;
    uint64_t in_log = tail;

    trace_log_place(&later.keeping, 0, &in_log);
    if (in_file < in_log)
        reader->end = reader->log_end = in_file;
    reader->is_cut = reader->end < head;
    reader->is_overtaken = false;
    trace_reader_seek(reader, trace_reader_tell(reader));
    return true;
}

bool trace_reader_refresh(struct trace_reader *reader, char error[TRACE_ERROR_SIZE])
{
    int ring_fd = ring_file_open(reader->fd);
    bool is_read = refresh(reader, ring_fd, error);

    if (ring_fd >= 0)
        close(ring_fd);
    return is_read;
}

struct trace_reader *trace_reader_open(int fd, char error[TRACE_ERROR_SIZE])
{
    struct trace_reader *reader = calloc(1, sizeof *reader);

    snprintf(error, TRACE_ERROR_SIZE, "cannot be read");
    if (!reader) {
        close(fd);
        return NULL;
    }
    reader->fd = fd;
    trace_reader_seek(reader, 0);
    if (trace_reader_refresh(reader, error))
        return reader;
    trace_reader_close(reader);
    return NULL;
}

void trace_reader_close(struct trace_reader *reader)
{
    if (!reader)
        return;
    trace_reader_swap_descriptor(reader, -1);
    free(reader->ring);
    free(reader);
}

const struct trace_header *trace_reader_header(const struct trace_reader *reader)
{
    return &reader->header;
}

bool trace_reader_is_cut(const struct trace_reader *reader)
{
    return reader->is_cut;
}

bool trace_reader_is_overtaken(const struct trace_reader *reader)
{
    return reader->is_overtaken;
}

void trace_reader_swap_descriptor(struct trace_reader *reader, int fd)
{
    if (reader->fd >= 0)
        close(reader->fd);
    reader->fd = fd;
}

int trace_reader_descriptor(const struct trace_reader *reader)
{
    return reader->fd;
}

uint64_t trace_reader_size(const struct trace_reader *reader)
{
    return reader->end;
}

uint64_t trace_reader_tell(const struct trace_reader *reader)
{
    return reader->buffer_start + (uint64_t)(reader->cursor - reader->buffer);
}

void trace_reader_seek(struct trace_reader *reader, uint64_t position)
{
    reader->buffer_start = position;
    reader->cursor = reader->filled = reader->buffer;
}

static size_t read_pieces(struct trace_reader *reader, uint64_t position, size_t size)
{
    size_t done = 0;

    for (size_t got = 1; got && done < size; done += got) {
        uint64_t piece = size - done;
        uint64_t place = trace_log_place(&reader->header.keeping, position + done, &piece);

        got = read_at(reader->fd, reader->buffer + done, piece, reader->log_offset + place);
    }
    return done;
}

/* The writer may be up to a ring ahead of the head that it has published. */
static bool is_overwritten(const struct trace_header *header, uint64_t position)
{
    return header->keeping.log_size && position < header->keeping.log_start &&
           header->progress.head + header->identity.ring_size > position + header->keeping.log_size;
}

static size_t read_log(struct trace_reader *reader, uint64_t position, size_t size)
{
    size_t got = read_pieces(reader, position, size);
    bool may_fold = reader->header.keeping.log_size || !reader->header.progress.finished;
    struct trace_header now;
    char error[TRACE_ERROR_SIZE];

    /* A process that ends with a small trace leaves its log where the ring was. */
    if (got < size && trace_read_header(reader->fd, &now, error)) {
        reader->log_offset = now.progress.log_offset;
        got = read_pieces(reader, position, size);
    }
    /* Asked afterwards, since the bytes may have been overwritten while they were read. */
    reader->is_overtaken |= may_fold && (trace_read_header(reader->fd, &now, error)
                                             ? is_overwritten(&now, position)
                                             : reader->header.keeping.log_size != 0);
    return reader->is_overtaken ? 0 : got;
}

static void refill(struct trace_reader *reader)
{
    uint64_t position = trace_reader_tell(reader);
    size_t got = 0;

    trace_reader_seek(reader, position);
    if (position < reader->log_end) {
        uint64_t left = reader->log_end - position;

        got = read_log(reader, position, left < BUFFER_SIZE ? left : BUFFER_SIZE);
    }
    position += got;
    if (position >= reader->log_end && position < reader->end) {
        uint64_t left = reader->end - position;
        size_t size = left < BUFFER_SIZE - got ? left : BUFFER_SIZE - got;

        memcpy(reader->buffer + got, reader->ring + (position - reader->ring_start), size);
        got += size;
    }
    reader->filled = reader->buffer + got;
}

/* After a record could not be decoded from what the buffer holds. */
static enum read_status try_again(struct trace_reader *reader, struct record *record,
                                  enum decode_status status)
{
    if (status == DECODE_SHORT) {
        refill(reader);
        status = codec_decode(&reader->cursor, reader->filled, record);
    }
    if (status == DECODE_OK)
        return READ_RECORD;
    /* The head only ever rests between records, so part of a record means a cut or damage. */
    if (status == DECODE_SHORT && (reader->is_cut || trace_reader_tell(reader) >= reader->end))
        return READ_END;
    return READ_DAMAGED;
}

enum read_status trace_reader_next(struct trace_reader *reader, struct record *record)
{
    enum decode_status status = codec_decode(&reader->cursor, reader->filled, record);

    return status == DECODE_OK ? READ_RECORD : try_again(reader, record, status);
}

enum read_status trace_reader_skim(struct trace_reader *reader, struct record *record)
{
    enum decode_status status = codec_skim(&reader->cursor, reader->filled, record);

    return status == DECODE_OK ? READ_RECORD : try_again(reader, record, status);
}
