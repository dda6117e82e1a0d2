/* Only the wrapper learns how a killed program ended, so it writes that into the trace. */
#include "scripts/wrapper/wrapper.h"

#include "common/trace/reader.h"
#include "common/util/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* Returns whether the trace belongs to this run. */
static bool note_in(int fd, const struct wrapped_run *run, pid_t pid, int status)
{
    struct trace_header header;
    char error[TRACE_ERROR_SIZE], host[sizeof header.identity.host] = "";

    if (!trace_read_header(fd, &header, error) || strcmp(header.identity.run, run->id) != 0)
        return false;
    gethostname(host, sizeof host - 1);
    if (header.identity.pid != (uint32_t)pid || strcmp(header.identity.host, host) != 0)
        return true;

    uint64_t lived = since(header.identity.started_unix_ns, clock_read(CLOCK_REALTIME));

    /* After an exec, the process went on without this trace. */
    if (!header.progress.finished && since(header.progress.alive_ns, lived) < NS_PER_S / 2)
        header.progress.alive_ns = lived;
    header.progress.ending = WIFSIGNALED(status) ? ENDING_SIGNAL : ENDING_EXIT;
    header.progress.ending_code =
        (uint64_t)(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return pwrite(fd, &header.progress, sizeof header.progress,
                  offsetof(struct trace_header, progress)) != 0;
}

bool traces_note_ending(const struct wrapped_run *run, pid_t pid, int status)
{
    DIR *folder = opendir(run->folder);
    char *own = text_of("-%d", (int)pid);
    bool any = false;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *suffix = strrchr(entry->d_name, '.');
        bool may_be_own = strstr(entry->d_name, own);

        if (!suffix || strcmp(suffix, TRACE_SUFFIX) != 0 || (any && !may_be_own))
            continue;

        int fd = openat(dirfd(folder), entry->d_name,
                        (may_be_own ? O_RDWR : O_RDONLY) | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

        if (fd >= 0) {
            any |= note_in(fd, run, may_be_own ? pid : 0, status);
            close(fd);
        }
    }
    if (folder)
        closedir(folder);
    free(own);
    return any;
}
