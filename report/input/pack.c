#include "report/input/pack.h"

#include "report/util/figures.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define PACK_MAGIC "CUPROFZ\n"

enum { PACK_VERSION = 1, LEVEL = 6, CHUNK = 1 << 16, MAX_EXPANSION = 1 << 12 };

struct pack_header {
    char magic[8];
    uint32_t version, members;
};

struct member_header {
    uint64_t packed_size, size, started_unix_ns;
};

bool pack_is_one(int fd)
{
    char magic[sizeof PACK_MAGIC - 1];

    return pread(fd, magic, sizeof magic, 0) == sizeof magic &&
           memcmp(magic, PACK_MAGIC, sizeof magic) == 0;
}

/* Decompresses no more than the header. NULL if it is damaged, which opening the trace will say. */
static struct trace_header *peek(int fd, uint64_t offset, uint64_t size, struct arena *arena)
{
    struct trace_header *header = ARENA_NEW(arena, struct trace_header);
    ZSTD_outBuffer out = {header, sizeof *header, 0};
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    char packed[CHUNK];

    for (uint64_t at = 0; zstd && at < size && out.pos < out.size;) {
        ssize_t got = pread(fd, packed, smaller(CHUNK, size - at), (off_t)(offset + at));
        ZSTD_inBuffer in = {packed, got > 0 ? (size_t)got : 0, 0};

        if (got <= 0 || ZSTD_isError(ZSTD_decompressStream(zstd, &out, &in)) || !in.pos)
            break;
        at += in.pos;
    }
    ZSTD_freeDCtx(zstd);
    return out.pos == out.size && !header->identity.run[sizeof header->identity.run - 1] &&
                   !header->identity.host[sizeof header->identity.host - 1] &&
                   header->identity.checksum == trace_identity_checksum(&header->identity)
               ? header
               : NULL;
}

const char *pack_list(int fd, const char *path, struct sources *sources)
{
    static const char cut[] = "the pack is cut short, so some of its traces are missing";
    struct pack_header header;
    struct stat status;
    uint64_t offset = sizeof header;

    if (pread(fd, &header, sizeof header, 0) != sizeof header || fstat(fd, &status) != 0)
        return cut;
    if (header.version != PACK_VERSION)
        return "a pack from a newer cuprof, or a damaged one";
    if (header.members == 0 || header.members > TRACE_MAX_RANKS)
        return "damaged pack: its count of traces is out of range";
    for (uint32_t i = 0; i < header.members; i++) {
        struct member_header member;

        if (pread(fd, &member, sizeof member, (off_t)offset) != sizeof member)
            return cut;
        offset += sizeof member;
        if (member.size / MAX_EXPANSION > smaller(member.packed_size, (uint64_t)status.st_size))
            return "damaged pack: a trace's size is out of range";
        if (member.size == 0)
            VEC_PUSH(&sources->arena, sources->empty_files, path);
        else
            VEC_PUSH(&sources->arena, sources->list,
                     (struct source){path, member.size, member.started_unix_ns, offset,
                                     member.packed_size,
                                     peek(fd, offset, member.packed_size, &sources->arena)});
        if (member.packed_size > (uint64_t)status.st_size - offset)
            return cut;
        offset += member.packed_size;
    }
    return NULL;
}

FILE *pack_scratch_file_in(const char *folder)
{
    struct arena arena = {0};
    char *path = arena_format(&arena, "%s/cuprof-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);

    if (fd >= 0)
        unlink(path);
    arena_free(&arena);
    return fd < 0 ? NULL : fdopen(fd, "w+");
}

FILE *pack_scratch_file(void)
{
    const char *folder = getenv("TMPDIR");

    return pack_scratch_file_in(folder && *folder ? folder : "/tmp");
}

static const char *inflate_member(int fd, const struct source *member, ZSTD_DCtx *zstd, FILE *out)
{
    char packed[CHUNK], plain[CHUNK];
    uint64_t written = 0;

    for (uint64_t at = 0; at < member->packed_size;) {
        ssize_t got = pread(fd, packed, smaller(CHUNK, member->packed_size - at),
                            (off_t)(member->offset + at));
        ZSTD_inBuffer in = {packed, got > 0 ? (size_t)got : 0, 0};
        ZSTD_outBuffer part;

        if (got <= 0)
            break;
        do {
            part = (ZSTD_outBuffer){plain, sizeof plain, 0};
            if (ZSTD_isError(ZSTD_decompressStream(zstd, &part, &in)) ||
                (written += part.pos) > member->size)
                return "damaged pack: a trace does not decompress";
            if (fwrite(plain, 1, part.pos, out) != part.pos)
                return "no room in TMPDIR to unpack it";
        } while (in.pos < in.size || part.pos == part.size);
        at += in.size;
    }
    return fflush(out) == 0 ? NULL : "no room in TMPDIR to unpack it";
}

int pack_extract(int fd, const struct source *member, const char **problem)
{
    FILE *out = pack_scratch_file();
    ZSTD_DCtx *zstd = ZSTD_createDCtx();

    *problem = out && zstd ? inflate_member(fd, member, zstd, out)
                           : "cannot make a file in TMPDIR to unpack it";

    int plain = *problem ? -1 : fcntl(fileno(out), F_DUPFD_CLOEXEC, 0);

    if (plain < 0 && !*problem)
        *problem = strerror(errno);
    ZSTD_freeDCtx(zstd);
    if (out)
        fclose(out);
    return plain;
}

const char *pack_begin(FILE *out, uint32_t members)
{
    struct pack_header header = {.version = PACK_VERSION, .members = members};

    memcpy(header.magic, PACK_MAGIC, sizeof header.magic);
    return fwrite(&header, sizeof header, 1, out) == 1 ? NULL : strerror(errno);
}

const char *pack_append_empty(FILE *out)
{
    struct member_header member = {0};

    return fwrite(&member, sizeof member, 1, out) == 1 ? NULL : strerror(errno);
}

static bool deflate_member(FILE *trace, ZSTD_CCtx *zstd, FILE *out, struct member_header *member)
{
    char plain[CHUNK], packed[CHUNK];

    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    for (bool is_last = false; !is_last;) {
        ZSTD_inBuffer in = {plain, fread(plain, 1, sizeof plain, trace), 0};
        size_t pending;

        is_last = in.size < sizeof plain;
        member->size += in.size;
        do {
            ZSTD_outBuffer part = {packed, sizeof packed, 0};

            pending =
                ZSTD_compressStream2(zstd, &part, &in, is_last ? ZSTD_e_end : ZSTD_e_continue);
            if (ZSTD_isError(pending) || fwrite(packed, 1, part.pos, out) != part.pos)
                return false;
            member->packed_size += part.pos;
        } while (is_last ? pending > 0 : in.pos < in.size);
    }
    return !ferror(trace);
}

const char *pack_append(FILE *out, FILE *trace, uint64_t started_unix_ns)
{
    struct member_header member = {.started_unix_ns = started_unix_ns};
    off_t start = ftello(out);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    bool ok = zstd && fseeko(trace, 0, SEEK_SET) == 0 && fwrite(&member, sizeof member, 1, out) &&
              deflate_member(trace, zstd, out, &member) && fseeko(out, start, SEEK_SET) == 0 &&
              fwrite(&member, sizeof member, 1, out) && fseeko(out, 0, SEEK_END) == 0;
    const char *problem = ok ? NULL : strerror(errno);

    ZSTD_freeCCtx(zstd);
    return problem;
}
