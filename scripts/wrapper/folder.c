/* The folder that a run's traces go to. */
#include "scripts/wrapper/wrapper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void folder_choose(struct wrapped_run *run)
{
    const char *output = run->settings.output;
    char name[160], *here = getcwd(NULL, 0);

    if (!output) {
        membership_name_folder(&run->job, run->id, run->command[0], name, sizeof name);
        output = name;
    }
    if (output[0] != '/' && !here)
        fail(EXIT_OWN_FAILURE, "cannot find the current folder: %s", strerror(errno));
    free(run->folder);
    run->folder = output[0] == '/' ? text_of("%s", output) : text_of("%s/%s", here, output);
    free(here);
}

/* The shim makes the folder at the first CUDA call, so this asks its nearest existing ancestor. */
void folder_check(struct wrapped_run *run)
{
    const char *folder = run->folder;
    char *path = text_of("%s", folder), *slash;
    struct stat status;
    int error = 0;

    while (stat(path[0] ? path : "/", &status) != 0 && !error) {
        slash = strrchr(path, '/');
        if (errno != ENOENT || !slash)
            error = errno;
        else
            *slash = '\0';
    }
    if (!error && !S_ISDIR(status.st_mode))
        error = ENOTDIR;

    /* access() says yes to root in /proc, and on a read-only export, so this really tries. */
    char *probe = text_of("%s/.cuprof-XXXXXX", path);
    int fd = error ? -1 : mkstemp(probe);

    if (fd < 0)
        fail(EXIT_OWN_FAILURE, "cannot write traces in %s: %s; choose another folder with -o",
             folder, strerror(error ? error : errno));
    unlink(probe);
    close(fd);
    free(probe);
    run->ancestor = text_of("%s/", path);
    free(path);
    if (stat(run->ancestor, &status) == 0)
        run->ancestor_changed = status.st_ctim;
}

bool folder_is_untouched(const struct wrapped_run *run)
{
    struct stat status;

    return stat(run->ancestor, &status) == 0 &&
           status.st_ctim.tv_sec == run->ancestor_changed.tv_sec &&
           status.st_ctim.tv_nsec == run->ancestor_changed.tv_nsec;
}
