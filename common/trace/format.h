/* The layout of a trace file: a header, a ring, then a log. docs/trace-format.md is the prose. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC "CUPROF\r\n"
#define TRACE_SUFFIX ".cuprof"

enum {
    TRACE_VERSION = 3,
    TRACE_HEADER_SIZE = 4096,
    TRACE_MAX_RING = 1 << 26,
    TRACE_MAX_DATA = 32000,
    TRACE_MAX_DEPTH = 256,
    TRACE_MAX_DEVICES = 256,
    TRACE_MAX_IDS = 1 << 24,
    TRACE_MAX_RANKS = 1 << 20,
    TRACE_MAX_SECTION = 1 << 20, /* bytes of one function's code, attributes or line table... */
    TRACE_MAX_CODE = 1 << 24,    /* ...and of all of them */
};

/* No time or size reaches this, so sums of a few cannot overflow. */
#define TRACE_MAX_AMOUNT (UINT64_C(1) << 61)

enum trace_option {
    TRACE_DEEP = 1 << 0,
    TRACE_SIMULATED = 1 << 1,
    TRACE_WHOLE_GRAPHS = 1 << 2,
    TRACE_STARTS_PAUSED = 1 << 3,
    TRACE_LIGHT = 1 << 4,
    TRACE_NO_HOST = 1 << 5,
};

enum trace_ending { ENDING_UNKNOWN, ENDING_EXIT, ENDING_SIGNAL };
enum trace_finish { FINISHED_NOT, FINISHED_AT_EXIT, FINISHED_AT_EXEC };
enum trace_stop {
    STOP_NONE,
    STOP_SIZE_LIMIT,
    STOP_WRITE_FAILED,
    STOP_TRUNCATED,  /* by something else */
    STOP_DISK_SHARE, /* it could not be folded, and the disk's room is the program's */
    STOP_NO_DIGEST,  /* the circle is full, and `gave_up` says why it stays so */
};
enum trace_loss { LOSS_MEMORY, LOSS_GPU, LOSS_UVM, LOSS_OTHER, LOSS_CLASSES };

/* Written once, and covered by a checksum. */
struct trace_identity {
    char magic[8];
    uint32_t version;
    uint32_t options;
    uint32_t pid;
    uint32_t level;
    int32_t rank; /* -1 outside a job */
    uint32_t ranks;
    uint32_t pooled; /* one bit per enum memory_kind */
    uint32_t ring_size;
    uint64_t started_unix_ns; /* time zero of every record */
    char run[80];
    char host[72];
    char program[816];
    uint64_t checksum;
};

/* Changes while the process runs. Every word is valid by itself whenever a kill lands. */
struct trace_progress {
    _Atomic uint64_t head; /* record bytes committed */
    _Atomic uint64_t lost[LOSS_CLASSES];
    _Atomic uint64_t reserved0[3];
    _Atomic uint64_t tail; /* record bytes that have reached the log */
    _Atomic uint64_t log_offset;
    _Atomic uint64_t alive_ns; /* the last time the process was seen alive */
    _Atomic uint64_t finished;
    _Atomic uint64_t ending;
    _Atomic uint64_t ending_code;
    _Atomic uint64_t stopped;
    _Atomic uint64_t stopped_ns;
    _Atomic uint64_t launches; /* kernel launches seen on the host, graphs aside */
    _Atomic uint64_t restarts; /* how often torchrun had started its workers again */
    /* From the wrapper, once the command that it ran has ended. */
    _Atomic uint64_t command_status; /* as from wait */
    _Atomic uint64_t run_traces;     /* how many the command left */
    _Atomic uint64_t lacks_ring;     /* later records, if any, are only in the ring file */
    _Atomic uint64_t reserved1[3];
    _Atomic uint64_t measured;        /* bits of enum trace_measured */
    _Atomic uint64_t unfinished_name; /* string id of the oldest launch that has no record yet */
    _Atomic uint64_t unfinished_ns;
    _Atomic uint64_t deep_ns; /* host time spent on --deep's hashing and reading back */
    _Atomic uint64_t reserved2[4];
};

enum trace_giving_up { GAVE_UP_NOT, GAVE_UP_TOO_LARGE, GAVE_UP_FAILED };

/* Under --keep the log is a circle, and a digest stands for what is overwritten. Else all zeros. */
struct trace_keeping {
    uint64_t log_size, slot_size;
    _Atomic uint64_t digests;   /* how many are complete; they take two slots in turn */
    _Atomic uint64_t log_start; /* positions below this may be overwritten */
    _Atomic uint64_t gave_up;   /* why no further digest will come */
    uint64_t is_automatic;      /* no option asked for it */
    uint64_t reserved[2];
};

struct trace_header {
    struct trace_identity identity;
    struct trace_progress progress;
    struct trace_keeping keeping;
};

_Static_assert(sizeof(struct trace_identity) == 1024, "the identity's size is part of the format");
_Static_assert(sizeof(struct trace_progress) == 256, "the progress's size is part of the format");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the header is little-endian");

/* FNV-1a over the identity, up to its checksum. */
static inline uint64_t trace_identity_checksum(const struct trace_identity *identity)
{
    const unsigned char *bytes = (const unsigned char *)identity;
    uint64_t sum = 0xcbf29ce484222325U;

    for (size_t i = 0; i < offsetof(struct trace_identity, checksum); i++)
        sum = (sum ^ bytes[i]) * 0x100000001b3U;
    return sum;
}

/* The process that writes a trace's digests holds this lock, on a byte that has no other use. */
static inline struct flock trace_digester_lock(void)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = TRACE_HEADER_SIZE - 1, .l_len = 1};
}

/* Where in the log a position is, and how many of `size` bytes follow it there in one piece. */
static inline uint64_t trace_log_place(const struct trace_keeping *keeping, uint64_t position,
                                       uint64_t *size)
{
    uint64_t place = keeping->log_size ? position % keeping->log_size : position;

    if (keeping->log_size && *size > keeping->log_size - place)
        *size = keeping->log_size - place;
    return place;
}
