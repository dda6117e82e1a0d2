/*
 * exec runs no exit handler, so what is still held back goes into the trace first. The C library's
 * functions reach each other directly, so each one has a hook.
 */
#include "collector/recording/recorder.h"
#include "preload/driver/real_dlsym.h"
#include "preload/intercept/lifecycle.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc declares it from 2.34 on. */
EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags);

/* The stack may be a signal handler's, and small. */
enum { LONGEST_TRIED = 512, ON_PATH = -1 };

static struct {
    __typeof__(execv) *execv, *execvp;
    __typeof__(execve) *execve, *execvpe;
    __typeof__(fexecve) *fexecve;
    __typeof__(execveat) *execveat;
} next;

/* Ahead of time, since a child of vfork may call these and must not enter the loader. */
__attribute__((constructor)) static void find_next(void)
{
    *(void **)&next.execveat = real_dlsym(RTLD_NEXT, "execveat");
    dlerror();
    *(void **)&next.execv = real_dlsym(RTLD_NEXT, "execv");
    *(void **)&next.execvp = real_dlsym(RTLD_NEXT, "execvp");
    *(void **)&next.execvpe = real_dlsym(RTLD_NEXT, "execvpe");
    *(void **)&next.fexecve = real_dlsym(RTLD_NEXT, "fexecve");
    *(void **)&next.execve = real_dlsym(RTLD_NEXT, "execve");
}

/* A failed look is no proof, unless it is for want of the file. */
static bool may_run(int folder, const char *path, int flags)
{
    struct stat status;

    if (fstatat(folder, path, &status, flags) != 0)
        return errno != ENOENT && errno != ENOTDIR;
    return S_ISREG(status.st_mode) && (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH));
}

static bool may_be_found(const char *file)
{
    const char *folders = getenv("PATH");
    size_t size = strlen(file) + 1;

    if (strchr(file, '/'))
        return may_run(AT_FDCWD, file, 0);
    for (size_t length; folders; folders += length + 1) {
        char path[LONGEST_TRIED];

        length = strcspn(folders, ":");
        if (length + 1 + size > sizeof path)
            return true;
        memcpy(mempcpy(mempcpy(path, folders, length), "/", length > 0), file, size);
        if (may_run(AT_FDCWD, path, 0))
            return true;
        if (!folders[length])
            return false;
    }
    return true;
}

/*
 * Returns whether the trace was closed. That costs running kernels their records, so it is not done
 * for a call that cannot succeed, as when a program tries each folder of PATH itself.
 */
static bool before(int folder, const char *path, int flags)
{
    if (!next.execve)
        find_next();
    if (!lifecycle_is_owner())
        return false;

    int saved = errno;
    bool closes = flags == ON_PATH ? may_be_found(path) : may_run(folder, path, flags);

    if (closes)
        lifecycle_before_exec();
    errno = saved;
    return closes;
}

static int after_failure(bool was_closed, int result)
{
    int saved = errno;

    if (was_closed)
        lifecycle_after_failed_exec();
    errno = saved;
    return result;
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    bool was_closed = before(AT_FDCWD, path, 0);

    return after_failure(was_closed, next.execve(path, argv, envp));
}

EXPORT int execv(const char *path, char *const argv[])
{
    bool was_closed = before(AT_FDCWD, path, 0);

    return after_failure(was_closed, next.execv(path, argv));
}

EXPORT int execvp(const char *file, char *const argv[])
{
    bool was_closed = before(AT_FDCWD, file, ON_PATH);

    return after_failure(was_closed, next.execvp(file, argv));
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    bool was_closed = before(AT_FDCWD, file, ON_PATH);

    return after_failure(was_closed, next.execvpe(file, argv, envp));
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    bool was_closed = before(fd, "", AT_EMPTY_PATH);

    return after_failure(was_closed, next.fexecve(fd, argv, envp));
}

int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    bool was_closed = before(fd, path, flags & AT_EMPTY_PATH);

    return after_failure(was_closed, next.execveat
                                         ? next.execveat(fd, path, argv, envp, flags)
                                         : (int)syscall(SYS_execveat, fd, path, argv, envp, flags));
}

enum list_kind { BY_PATH, BY_SEARCH, WITH_ENVIRONMENT };

/* The list goes on the stack, since a child of vfork and a signal handler must not allocate. */
static int exec_list(enum list_kind kind, const char *path, const char *first, va_list *rest)
{
    size_t count = 1;
    va_list counting;

    va_copy(counting, *rest);
    for (const char *each = first; each; each = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **words = alloca(count * sizeof *words);

    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(*rest, char *);
    if (kind == WITH_ENVIRONMENT)
        return execve(path, words, va_arg(*rest, char *const *));
    return kind == BY_SEARCH ? execvp(path, words) : execv(path, words);
}

#define DEFINE_LIST_HOOK(name, kind)                                                               \
    EXPORT int name(const char *path, const char *arg, ...)                                        \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, arg);                                                                       \
                                                                                                   \
        int result = exec_list(kind, path, arg, &rest);                                            \
                                                                                                   \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_HOOK(execl, BY_PATH)
DEFINE_LIST_HOOK(execlp, BY_SEARCH)
DEFINE_LIST_HOOK(execle, WITH_ENVIRONMENT)
