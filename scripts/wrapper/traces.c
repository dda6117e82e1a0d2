/* Only the wrapper learns how a killed program ended, so it writes that into the trace. */
#include "scripts/wrapper/wrapper.h"

#include "common/trace/folder.h"
#include "common/trace/reader.h"
#include "common/util/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static void note_in(int fd, const struct wrapped_run *run, pid_t pid, int status)
{
    struct trace_header header;
    char error[TRACE_ERROR_SIZE];

    if (!trace_read_header(fd, &header, error) || strcmp(header.identity.run, run->id) != 0 ||
        header.identity.pid != (uint32_t)pid || !trace_is_from_this_host(&header))
        return;

    uint64_t lived = since(header.identity.started_unix_ns, clock_read(CLOCK_REALTIME));

    /* After an exec, the process went on without this trace. */
    if (!header.progress.finished && since(header.progress.alive_ns, lived) < NS_PER_S / 2)
        header.progress.alive_ns = lived;
    header.progress.ending = WIFSIGNALED(status) ? ENDING_SIGNAL : ENDING_EXIT;
    header.progress.ending_code =
        (uint64_t)(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    if (pwrite(fd, &header.progress, sizeof header.progress,
               offsetof(struct trace_header, progress)) < 0)
        say("cannot note in the trace how the program ended: %s", strerror(errno));
}

void traces_note_ending(const struct wrapped_run *run, pid_t pid, int status)
{
    DIR *folder = opendir(run->folder);
    char *own = text_of("-%d", (int)pid);

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!trace_is_named_so(entry->d_name) || !strstr(entry->d_name, own))
            continue;

        int fd = openat(dirfd(folder), entry->d_name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

        if (fd >= 0) {
            note_in(fd, run, pid, status);
            close(fd);
        }
    }
    if (folder)
        closedir(folder);
    free(own);
}
