#include "collector/stacks/unwind_guard.h"

#include "collector/stacks/imports.h"
#include "collector/stacks/modules.h"
#include "common/util/readable.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_no_pipe(int fds[2], int flags)
{
    (void)flags;
    fds[0] = fds[1] = -1;
    return 0;
}

/* On aarch64 libunwind reads files as it unwinds, and the C library's calls could cancel it. */
static int open_uncancelled(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0);
}

static int close_uncancelled(int fd)
{
    return (int)syscall(SYS_close, fd);
}

/* Only the pipe is read one byte at a time. */
static ssize_t read_unless_pipe(int fd, void *buffer, size_t size)
{
    if (size != 1)
        return syscall(SYS_read, fd, buffer, size);
    errno = EAGAIN;
    return -1;
}

static ssize_t write_unless_pipe(int fd, const void *address, size_t size)
{
    if (size != 1)
        return write(fd, address, size);
    if (readable_at((uintptr_t)address))
        return 1;
    errno = EFAULT;
    return -1;
}

static long syscall_unless_pipe(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_write)
        return write_unless_pipe((int)a, (const void *)b, (size_t)c);
    return syscall(number, a, b, c, d, e, f);
}

static uintptr_t replacement(const char *name)
{
    if (strcmp(name, "pipe2") == 0 || strcmp(name, "pipe") == 0)
        return (uintptr_t)open_no_pipe;
    if (strcmp(name, "open") == 0)
        return (uintptr_t)open_uncancelled;
    if (strcmp(name, "close") == 0)
        return (uintptr_t)close_uncancelled;
    if (strcmp(name, "read") == 0)
        return (uintptr_t)read_unless_pipe;
    if (strcmp(name, "write") == 0)
        return (uintptr_t)write_unless_pipe;
    return strcmp(name, "syscall") == 0 ? (uintptr_t)syscall_unless_pipe : 0;
}

static void redirect(const struct import *import, void *has_failed)
{
    uintptr_t function = replacement(import->name);

    if (function && !imports_rebind(import, function))
        *(bool *)has_failed = true;
}

bool unwind_guard(void *library)
{
    struct link_map *map;
    struct dl_phdr_info module;
    bool has_failed = false;

    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 ||
        !modules_find_holder((uintptr_t)map->l_ld, &module))
        return false;
    imports_visit(&module, redirect, &has_failed);
    return !has_failed;
}
