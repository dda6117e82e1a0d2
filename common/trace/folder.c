#include "common/trace/folder.h"

#include "common/trace/reader.h"
#include "common/util/clock.h"
#include "common/util/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A live writer shows itself ten times a second; the rest allows for other hosts' clocks. */
#define SILENCE_NS (5 * NS_PER_S)
/* A trace's clock starts when its program is loaded, which a script may do long after the fork. */
#define LOADING_NS (600 * NS_PER_S)

bool trace_is_named_so(const char *name)
{
    const char *dot = strrchr(name, '.');

    /* macOS puts a file's attributes in "._NAME" when it copies or archives the file. */
    return dot && strcmp(dot, TRACE_SUFFIX) == 0 && strncmp(name, "._", 2) != 0;
}

/* Reads only the traces whose names hold `part`. A NULL run stands for every one. */
static bool any_named(const char *folder, const char *part, const char *run, trace_test *test,
                      void *context)
{
    DIR *entries = opendir(folder);
    bool found = false;

    for (struct dirent *entry; entries && !found && (entry = readdir(entries));) {
        struct trace_header header;
        char error[TRACE_ERROR_SIZE];
        int fd = trace_is_named_so(entry->d_name) && strstr(entry->d_name, part)
                     ? openat(dirfd(entries), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                     : -1;

        if (fd < 0)
            continue;
        found = trace_read_header(fd, &header, error) &&
                (!run || strcmp(header.identity.run, run) == 0) &&
                (!test || test(&header, context));
        close(fd);
    }
    if (entries)
        closedir(entries);
    return found;
}

bool trace_folder_any(const char *folder, const char *run, trace_test *test, void *context)
{
    return any_named(folder, "", run, test, context);
}

struct sighting {
    pid_t pid;
    uint64_t unix_ns;
};

static bool note_sighting(const struct trace_header *header, void *context)
{
    struct sighting *latest = context;

    if (header->identity.pid == (uint32_t)latest->pid && trace_is_from_this_host(header) &&
        trace_last_seen_unix_ns(header) > latest->unix_ns)
        latest->unix_ns = trace_last_seen_unix_ns(header);
    return false;
}

uint64_t trace_folder_last_seen_of(const char *folder, pid_t pid)
{
    struct sighting latest = {pid};
    char part[16];

    snprintf(part, sizeof part, "-%d", (int)pid);
    any_named(folder, part, NULL, note_sighting, &latest);
    return latest.unix_ns;
}

bool trace_is_from_this_host(const struct trace_header *header)
{
    char host[sizeof header->identity.host] = "";

    gethostname(host, sizeof host - 1);
    return strcmp(host, header->identity.host) == 0;
}

bool trace_is_alive(const struct trace_header *header)
{
    uint64_t started = header->identity.started_unix_ns;
    bool is_recent =
        since(trace_last_seen_unix_ns(header), clock_read(CLOCK_REALTIME)) < SILENCE_NS;
    pid_t pid = (pid_t)header->identity.pid;
    struct proc_status status;

    if (header->progress.finished || header->progress.ending != ENDING_UNKNOWN)
        return false;
    if (!trace_is_from_this_host(header))
        return is_recent;

    /* Mounted with hidepid, /proc does not show another user's processes. */
    if (!proc_read_status(pid, &status))
        return is_recent && pid > 0 && kill(pid, 0) != 0 && errno == EPERM;

    /* Process ids are reused, so a silent process must also be of the right age. */
    return is_recent || (since(started, status.started_unix_ns) < NS_PER_S &&
                         since(status.started_unix_ns, started) < LOADING_NS);
}

static bool is_lower_rank(const struct trace_header *header, void *rank)
{
    return header->identity.rank < *(int *)rank &&
           (header->progress.finished || trace_is_alive(header));
}

bool trace_folder_has_lower_rank(const char *folder, const char *run, int rank)
{
    return rank > 0 && trace_folder_any(folder, run, is_lower_rank, &rank);
}
