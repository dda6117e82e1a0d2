/*
 * What only the wrapper can put into its command's traces: how a killed program ended, the records
 * that it left in its ring file, and what became of the command as a whole.
 */
#include "scripts/wrapper/wrapper.h"

#include "common/trace/folder.h"
#include "common/trace/reader.h"
#include "common/trace/ring_file.h"
#include "common/util/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

struct ended_command {
    const struct wrapped_run *run;
    pid_t pid;
    int status;
    char last_id[RUN_ID_SIZE]; /* of the latest attempt of a launcher that the command ran */
    uint64_t last_restarts, traces;
};

typedef void trace_visitor(struct ended_command *command, int fd, const char *path);

static bool is_commands(const struct ended_command *command, const struct trace_header *header)
{
    const struct wrapped_run *run = command->run;
    char restarted[RUN_ID_SIZE];

    memcpy(restarted, run->id, sizeof restarted);
    membership_name_restart(restarted, (unsigned)header->progress.restarts);
    return (strcmp(header->identity.run, run->id) == 0 ||
            strcmp(header->identity.run, restarted) == 0) &&
           trace_is_from_this_host(header) &&
           (!run->job.id[0] || header->identity.rank == run->job.rank ||
            header->identity.pid == (uint32_t)command->pid);
}

static bool copy_out(int fd, int ring_fd, const struct trace_header *ring)
{
    size_t size = TRACE_HEADER_SIZE + ring->identity.ring_size;
    struct trace_header *whole = malloc(size);
    bool is_copied = whole && pread(ring_fd, whole, size, 0) == (ssize_t)size;

    /* This header has been checked. */
    if (is_copied)
        *whole = *ring;
    is_copied = is_copied && ring_file_copy_out(fd, whole) == 0;
    free(whole);
    return is_copied;
}

/* Once its process has gone, a trace is made to stand alone. It may have been emptied. */
static void retire_ring(struct ended_command *command, int fd, const char *path)
{
    struct trace_header ring, trace;
    char error[TRACE_ERROR_SIZE], ring_path[PATH_MAX];
    int ring_fd = ring_file_open(fd);

    if (ring_fd < 0)
        return;

    bool is_unlocked = flock(ring_fd, LOCK_SH | LOCK_NB) == 0;
    /* Then only the wrapper's own child is known to have gone. */
    bool lacks_locks = !is_unlocked && errno != EWOULDBLOCK;

    if (trace_read_header(ring_fd, &ring, error) && is_commands(command, &ring) &&
        (is_unlocked || (lacks_locks && ring.identity.pid == (uint32_t)command->pid)) &&
        ((trace_read_header(fd, &trace, error) && !ring_file_is_ahead(&ring, &trace)) ||
         copy_out(fd, ring_fd, &ring)) &&
        ring_file_name(path, ring_path))
        unlink(ring_path);
    close(ring_fd);
}

static void take_stock(struct ended_command *command, int fd, const char *path)
{
    struct trace_header header;
    char error[TRACE_ERROR_SIZE];

    retire_ring(command, fd, path);
    if (!trace_read_header(fd, &header, error) || !is_commands(command, &header) ||
        header.progress.restarts < command->last_restarts)
        return;
    if (header.progress.restarts > command->last_restarts)
        command->traces = 0;
    command->last_restarts = header.progress.restarts;
    memcpy(command->last_id, header.identity.run, sizeof command->last_id);
    command->traces++;
}

static void note_own_ending(struct trace_header *header, int status)
{
    uint64_t lived = since(header->identity.started_unix_ns, clock_read(CLOCK_REALTIME));

    /* After an exec, the process went on without this trace. */
    if (!header->progress.finished && since(header->progress.alive_ns, lived) < NS_PER_S / 2)
        header->progress.alive_ns = lived;
    header->progress.ending = WIFSIGNALED(status) ? ENDING_SIGNAL : ENDING_EXIT;
    header->progress.ending_code =
        (uint64_t)(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

static void note_in(struct ended_command *command, int fd, const char *path)
{
    struct trace_header header;
    char error[TRACE_ERROR_SIZE];

    if (!trace_read_header(fd, &header, error) || !is_commands(command, &header))
        return;
    if (header.identity.pid == (uint32_t)command->pid)
        note_own_ending(&header, command->status);
    else if (trace_is_alive(&header))
        return;
    header.progress.command_status = (uint64_t)command->status;
    if (strcmp(header.identity.run, command->last_id) == 0)
        header.progress.run_traces = command->traces;
    if (pwrite(fd, &header.progress, sizeof header.progress,
               offsetof(struct trace_header, progress)) < 0)
        say("cannot note in %s how the program ended: %s", path, strerror(errno));
}

/* A job's folder holds many traces, of which only this rank's are opened. */
static void visit_traces(struct ended_command *command, trace_visitor *visit)
{
    const struct wrapped_run *run = command->run;
    char *start = run->job.id[0] ? text_of("rank%d-", run->job.rank) : text_of("%s", "");
    char *own = text_of("-%d", (int)command->pid);
    DIR *folder = opendir(run->folder);

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!trace_is_named_so(entry->d_name) ||
            (strncmp(entry->d_name, start, strlen(start)) != 0 && !strstr(entry->d_name, own)))
            continue;

        char *path = text_of("%s/%s", run->folder, entry->d_name);
        int fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

        if (fd >= 0) {
            visit(command, fd, path);
            close(fd);
        }
        free(path);
    }
    if (folder)
        closedir(folder);
    free(start);
    free(own);
}

void traces_note_ending(const struct wrapped_run *run, pid_t pid, int status)
{
    struct ended_command command = {run, pid, status};

    visit_traces(&command, take_stock);
    visit_traces(&command, note_in);
}

void traces_name_last_attempt(const struct wrapped_run *run, char id[RUN_ID_SIZE])
{
    struct ended_command command = {run};

    memcpy(command.last_id, run->id, RUN_ID_SIZE);
    if (!run->job.id[0])
        visit_traces(&command, take_stock);
    memcpy(id, command.last_id, RUN_ID_SIZE);
}
