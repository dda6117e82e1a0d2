/*
 * The library's own uses of these functions of the C library come here, so that none is a call for
 * which a seccomp filter kills. They are not exported: the program's uses are its own affair.
 */
#include "common/util/filters.h"
#include "common/util/system_name.h"
#include "preload/driver/real_dlsym.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

static struct {
    __typeof__(posix_fallocate) *posix_fallocate;
    __typeof__(fstatvfs) *fstatvfs;
    __typeof__(posix_spawn) *posix_spawn;
    __typeof__(clone) *clone;
} libc;

/* Ahead of time, since the exit path must not enter the loader. Another constructor may come first.
 */
__attribute__((constructor)) static void find_in_libc(void)
{
    if (libc.clone)
        return;
    *(void **)&libc.posix_fallocate = real_dlsym(RTLD_DEFAULT, "posix_fallocate64");
    *(void **)&libc.fstatvfs = real_dlsym(RTLD_DEFAULT, "fstatvfs64");
    *(void **)&libc.posix_spawn = real_dlsym(RTLD_DEFAULT, "posix_spawn");
    *(void **)&libc.clone = real_dlsym(RTLD_DEFAULT, "clone");
}

static bool allows(long number)
{
    find_in_libc();
    if (filters_allow(number))
        return true;
    errno = EPERM;
    return false;
}

static bool allows_a_process(void)
{
    return allows(SYS_clone) && allows(SYS_execve) && allows(SYS_wait4);
}

/* Without the call, the blocks past the file's end are taken by writing to them. */
HIDDEN int posix_fallocate(int fd, off_t offset, off_t len)
{
    static char zeros[64 << 10];
    const off_t end = offset + len, most = sizeof zeros;
    struct stat status;

    if (allows(SYS_fallocate))
        return libc.posix_fallocate(fd, offset, len);
    if (fstat(fd, &status) != 0)
        return errno;
    for (off_t at = status.st_size, done; at < end; at += done) {
        done = pwrite(fd, zeros, (size_t)(end - at < most ? end - at : most), at);
        if (done <= 0)
            return done ? errno : ENOSPC;
    }
    return 0;
}

HIDDEN int fallocate(int fd, int mode, off_t offset, off_t len)
{
    return allows(SYS_fallocate) ? (int)syscall(SYS_fallocate, fd, mode, offset, len) : -1;
}

HIDDEN ssize_t sendfile(int out_fd, int in_fd, off_t *offset, size_t count)
{
    return allows(SYS_sendfile) ? syscall(SYS_sendfile, out_fd, in_fd, offset, count) : -1;
}

HIDDEN int flock(int fd, int operation)
{
    return allows(SYS_flock) ? (int)syscall(SYS_flock, fd, operation) : -1;
}

HIDDEN int fchmod(int fd, mode_t mode)
{
    return allows(SYS_fchmod) ? (int)syscall(SYS_fchmod, fd, mode) : -1;
}

HIDDEN int fstatvfs(int fildes, struct statvfs *buf)
{
    return allows(SYS_fstatfs) ? libc.fstatvfs(fildes, buf) : -1;
}

HIDDEN int gethostname(char *name, size_t len)
{
    struct utsname names = system_name();

    snprintf(name, len, "%s", names.nodename);
    return 0;
}

HIDDEN int posix_spawn(pid_t *restrict pid, const char *restrict path,
                       const posix_spawn_file_actions_t *restrict file_actions,
                       const posix_spawnattr_t *restrict attrp, char *const argv[],
                       char *const envp[])
{
    return allows_a_process() ? libc.posix_spawn(pid, path, file_actions, attrp, argv, envp)
                              : EPERM;
}

/* cuprof uses no flag that needs the further arguments. */
HIDDEN int clone(int (*fn)(void *), void *child_stack, int flags, void *arg, ...)
{
    return allows_a_process() ? libc.clone(fn, child_stack, flags, arg) : -1;
}
