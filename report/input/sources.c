#include "report/input/sources.h"

#include "report/input/pack.h"
#include "report/util/escape.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool ends_with(const char *name, const char *suffix)
{
    const char *dot = strrchr(name, '.');

    return dot && strcmp(dot, suffix) == 0;
}

static int is_trace_name(const struct dirent *entry)
{
    return ends_with(entry->d_name, TRACE_SUFFIX);
}

/* A FIFO would block the open, and cannot be read twice anyway. */
static int open_file(const char *path, struct stat *status, const char **problem)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode))
        return fd;
    *problem = fd < 0 ? strerror(errno) : "not a regular file";
    if (fd >= 0)
        close(fd);
    return -1;
}

static const char *add_file(struct sources *sources, const char *path, const char *run)
{
    const char *problem = NULL;
    struct trace_header header;
    char error[TRACE_ERROR_SIZE];
    struct stat status;
    int fd = open_file(path, &status, &problem);

    if (fd < 0)
        return problem;
    path = arena_format(&sources->arena, "%s", path);

    bool is_trace = trace_read_header(fd, &header, error);

    if (pack_is_one(fd))
        problem = pack_list(fd, path, sources);
    else if (!run || (is_trace && strcmp(header.identity.run, run) == 0))
        VEC_PUSH(&sources->arena, sources->list,
                 (struct source){path, is_trace ? header.progress.head : 0,
                                 is_trace ? header.identity.started_unix_ns : 0});
    close(fd);
    return problem;
}

static void report_problem(struct sources *sources, const char *path, const char *problem)
{
    if (!problem)
        return;
    complain("%s: %s", path, problem);
    sources->had_errors = true;
}

static const char *add(struct sources *sources, const char *path, const char *run, bool is_quiet)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_trace_name, versionsort);

    if (count < 0)
        return errno == ENOTDIR ? add_file(sources, path, run) : strerror(errno);
    for (int i = 0; i < count; i++) {
        const char *file =
            arena_format(&sources->arena, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                         entries[i]->d_name);
        const char *problem = add_file(sources, file, run);

        report_problem(sources, file, is_quiet ? NULL : problem);
        free(entries[i]);
    }
    free(entries);
    return count ? NULL : "no *" TRACE_SUFFIX " trace in this folder";
}

void sources_add(struct sources *sources, const char *path)
{
    report_problem(sources, path, add(sources, path, NULL, false));
}

void sources_add_quietly(struct sources *sources, const char *path, const char *run)
{
    add(sources, path, run, true);
}

static uint64_t start_of(const char *path)
{
    struct sources found = {0};
    uint64_t newest = 0;

    sources_add_quietly(&found, path, NULL);
    VEC_EACH(source, found.list)
        if (source->started_unix_ns > newest)
            newest = source->started_unix_ns;
    arena_free(&found.arena);
    return newest;
}

const char *sources_newest_run(struct arena *arena)
{
    DIR *here = opendir(".");
    const char *newest = NULL;
    uint64_t newest_start = 0;

    for (struct dirent *entry; here && (entry = readdir(here));) {
        if (strcmp(entry->d_name, "..") == 0 ||
            (entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN))
            continue;

        uint64_t start = start_of(entry->d_name);

        if (start > newest_start) {
            newest_start = start;
            newest = arena_format(arena, "%s", entry->d_name);
        }
    }
    if (here)
        closedir(here);
    return newest;
}

int source_open(const struct source *source, char error[TRACE_ERROR_SIZE])
{
    const char *problem = NULL;
    struct stat status;
    int fd = open_file(source->path, &status, &problem);

    if (fd >= 0 && source->offset) {
        int pack = fd;

        fd = pack_extract(pack, source, &problem);
        close(pack);
    }
    if (fd < 0)
        snprintf(error, TRACE_ERROR_SIZE, "%s", problem);
    return fd;
}

bool sources_may_appear(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? S_ISDIR(status.st_mode) : errno == ENOENT;
}
