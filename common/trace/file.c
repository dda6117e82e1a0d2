#include "common/trace/file.h"

#include "common/trace/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HIGH_DESCRIPTOR = 1000, MAX_NAME_TRIES = 1000 };

/*
 * The program's own opens take the lowest free number. Far above them, ours neither shifts their
 * numbers nor is handed to one of their files between our check and our write.
 */
int trace_move_descriptor(int fd)
{
    struct rlimit limit;
    rlim_t wanted = HIGH_DESCRIPTOR;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted + 8)
        wanted = limit.rlim_cur - limit.rlim_cur / 8;

    int high = fcntl(fd, F_DUPFD_CLOEXEC, (int)wanted);

    if (high < 0)
        return fd;
    close(fd);
    return high;
}

static bool is_ours(const struct trace_file *file, int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode;
}

/* Makes the folders above the last part of `path`, which is changed meanwhile. */
static int make_parents(char *path)
{
    int error = 0;

    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST && !error)
            error = errno;
        *slash = '/';
    }
    return error;
}

int trace_make_folder(const char *folder)
{
    char *path = strdup(folder);
    struct stat status;

    if (!path)
        return ENOMEM;

    int error = make_parents(path);

    if (mkdir(path, 0777) != 0 && errno != EEXIST && !error)
        error = errno;
    if (stat(path, &status) == 0)
        error = S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    else if (!error)
        error = errno;
    free(path);
    return error;
}

bool trace_path_of(int fd, char path[PATH_MAX])
{
    char link[32];

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);

    ssize_t length = readlink(link, path, PATH_MAX - 1);

    path[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

int trace_file_create(struct trace_file *file, const char *folder, const char *stem)
{
    struct stat status;
    int error = trace_make_folder(folder);
    int fd = -1;

    file->fd = -1;
    for (int try = 1; !error && fd < 0; try++) {
        char number[16] = "";

        if (try > 1)
            snprintf(number, sizeof number, "-%d", try);
        if (snprintf(file->path, sizeof file->path, "%s/%s%s" TRACE_SUFFIX, folder, stem, number) >=
            (int)sizeof file->path)
            return ENAMETOOLONG;
        fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0 && (errno != EEXIST || try == MAX_NAME_TRIES))
            error = errno;
    }
    if (error)
        return error;
    file->fd = trace_move_descriptor(fd);
    if (fstat(file->fd, &status) != 0)
        return errno;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return 0;
}

int trace_file_descriptor(struct trace_file *file)
{
    if (is_ours(file, file->fd))
        return file->fd;

    /* The old number now belongs to the program, so it is not closed. */
    int fd = open(file->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK);

    file->fd = -1;
    if (fd < 0)
        return -1;
    fd = trace_move_descriptor(fd);
    if (!is_ours(file, fd)) {
        close(fd);
        errno = ESTALE;
        return -1;
    }
    return file->fd = fd;
}

int trace_file_write(struct trace_file *file, const void *bytes, size_t size, uint64_t offset)
{
    enum { MAX_INTERRUPTIONS = 100 };
    const char *cursor = bytes;
    int interruptions = 0;

    while (size > 0) {
        int fd = trace_file_descriptor(file);
        ssize_t written = fd < 0 ? -1 : pwrite(fd, cursor, size, (off_t)offset);

        if (written < 0 && (errno == EINTR || errno == EBADF) &&
            ++interruptions < MAX_INTERRUPTIONS)
            continue;
        if (written <= 0)
            return written < 0 ? errno : ENOSPC;
        cursor += written;
        offset += (uint64_t)written;
        size -= (size_t)written;
    }
    return 0;
}

void trace_file_restore(struct trace_file *file)
{
    struct stat status;

    if (!is_ours(file, file->fd) || fstat(file->fd, &status) != 0 || status.st_nlink > 0 ||
        access(file->path, F_OK) == 0)
        return;
    make_parents(file->path);

    /* A deleted file cannot be linked again. If the copy fails midway, it reads as a cut trace. */
    int copy = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0666);

    for (off_t at = 0; copy >= 0 && at < status.st_size;)
        if (sendfile(copy, file->fd, &at, (size_t)(status.st_size - at)) <= 0)
            break;
    if (copy >= 0)
        close(copy);
}

void trace_file_close(struct trace_file *file)
{
    if (is_ours(file, file->fd))
        close(file->fd);
    file->fd = -1;
}
