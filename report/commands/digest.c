/*
 * `cuprof-report digest TRACE [--stdin]`: the process that a program starts to fold its trace,
 * which may be open as standard input. It replays the oldest part of the log and saves the totals,
 * so that the program may overwrite that part.
 */
#include "report/input/digest.h"

#include "common/trace/codec.h"
#include "report/commands/commands.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

/* A program shows itself ten times a second. One that was only stopped starts another digester. */
#define SILENCE_NS (3 * NS_PER_S)

struct digester {
    int fd;
    struct trace_header header;
    struct profile *profile;
    struct stream_part rest;
};

/* Whoever reads the program's pipes must see them close when the program ends. */
static void leave_program(int kept)
{
    DIR *open_files = opendir("/proc/self/fd");
    sigset_t none;

    for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (entry->d_name[0] != '.' && fd != dirfd(open_files) && fd != kept)
            close(fd);
    }
    if (open_files)
        closedir(open_files);
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
        fd = open("/dev/null", O_RDWR);
    setsid();
    prctl(PR_SET_NAME, "cuprof-digest");
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Takes up where an earlier digester, if any, left off. */
static bool load_digest(struct digester *digester)
{
    const char *problem = NULL;
    struct record record;
    size_t size;
    uint8_t *records = digest_read(digester->fd, &size, &digester->rest, &problem);

    for (const uint8_t *in = records; in && !problem && in < records + size;)
        problem = codec_decode(&in, records + size, &record) == DECODE_OK
                      ? catalog_add(&digester->profile->replay->catalog, &record)
                      : "damaged";
    free(records);
    return !problem && DIGEST_SET_WORD(digester->fd, log_start, digester->rest.position);
}

/*
 * All but the newest half of the log is to go. Events are digested by time, since GPU records come
 * late: all that are no later than the latest in that part, wherever they are.
 */
static bool choose_rest(struct trace_reader *reader, struct stream_part *rest)
{
    uint64_t end = trace_reader_size(reader);
    uint64_t wanted = since(trace_reader_header(reader)->keeping.log_size / 2, end);
    struct record record;

    rest->from_ns = larger(rest->from_ns, 1);
    trace_reader_seek(reader, rest->position);
    for (; rest->position < wanted; rest->position = trace_reader_tell(reader)) {
        if (trace_reader_next(reader, &record) != READ_RECORD)
            return false;
        if (record_is_event(record.type))
            rest->from_ns = larger(rest->from_ns, record.time + 1);
    }
    rest->seen = end;
    return true;
}

static enum trace_giving_up digest_more(struct digester *digester)
{
    struct replay *replay = digester->profile->replay;
    struct stream_part part = digester->rest, *rest = &digester->rest;
    struct carry carry = {.arena = &replay->arena};
    char error[TRACE_ERROR_SIZE];

    if (!trace_reader_refresh(replay->reader, error) || !choose_rest(replay->reader, rest))
        return GAVE_UP_FAILED;
    part.until_ns = rest->from_ns;
    replay_play(replay, &part);
    if (replay->damage)
        return GAVE_UP_FAILED;
    replay->digested_ns = rest->from_ns;
    profile_save(digester->profile, &carry);

    enum trace_giving_up result =
        carry.fault ? GAVE_UP_FAILED
                    : digest_write(digester->fd, &digester->header, &replay->catalog, rest,
                                   carry.bytes, carry.size);

    carry_end(&carry);
    return result;
}

static bool is_over(const struct trace_header *header)
{
    return header->progress.finished || header->progress.stopped || header->keeping.gave_up ||
           !header->keeping.log_size || header->progress.ending != ENDING_UNKNOWN;
}

/* The naps lengthen with the time since the last digest, so that a calm program costs few. */
static void serve(struct digester *digester)
{
    struct trace_header *header = &digester->header;
    char error[TRACE_ERROR_SIZE];
    uint64_t last_work = clock_now(), last_sign = last_work, alive_ns = 0;

    while (trace_read_header(digester->fd, header, error) && !is_over(header) &&
           since(last_sign, clock_now()) < SILENCE_NS) {
        if (header->progress.head - header->keeping.log_start > header->keeping.log_size / 4 * 3) {
            enum trace_giving_up result = digest_more(digester);

            if (result != GAVE_UP_NOT) {
                DIGEST_SET_WORD(digester->fd, gave_up, result);
                return;
            }
            /* One burst of late records must not keep its memory for the rest of the run. */
            malloc_trim(0);
            last_work = clock_now();
        } else {
            struct timespec nap = clock_timespec(
                smaller(NS_PER_MS + since(last_work, clock_now()) / 16, 100 * NS_PER_MS));

            nanosleep(&nap, NULL);
        }
        if (alive_ns != header->progress.alive_ns)
            last_sign = clock_now();
        alive_ns = header->progress.alive_ns;
    }
}

int command_digest(int argc, char **argv)
{
    struct flock lock = trace_digester_lock();
    struct digester digester = {0};
    char error[TRACE_ERROR_SIZE];
    bool is_open = argc == 3 && strcmp(argv[2], "--stdin") == 0;

    if (argc != 2 && !is_open)
        usage_error("this command is part of cuprof --keep; see cuprof --help");
    /* Left alone, this threshold rises, and tables that have been outgrown then stay in memory. */
    mallopt(M_MMAP_THRESHOLD, 1 << 18);
    leave_program(is_open ? STDIN_FILENO : -1);
    digester.fd = is_open ? STDIN_FILENO : open(argv[1], O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    /* The lock is this process's and not the open file's, which the program shares. */
    if (digester.fd < 0 || !trace_read_header(digester.fd, &digester.header, error) ||
        !digester.header.keeping.log_size || fcntl(digester.fd, F_SETLK, &lock) != 0)
        return EXIT_BAD_INPUT;

    struct trace_reader *reader = trace_reader_open(digester.fd, error);

    if (!reader)
        return EXIT_BAD_INPUT;
    digester.profile = profile_of(replay_of(reader, argv[1], NULL), FINE_CHART);
    if (load_digest(&digester))
        serve(&digester);
    else
        DIGEST_SET_WORD(digester.fd, gave_up, GAVE_UP_FAILED);
    profile_free(digester.profile);
    return 0;
}
