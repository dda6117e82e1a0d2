#include "collector/host/blocked.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARGUMENTS = 6, END = -2 };

static const long sleep_calls[] = {SYS_nanosleep,       SYS_clock_nanosleep, SYS_rt_sigsuspend,
                                   SYS_rt_sigtimedwait, ARCH_SLEEP_CALLS,    END};
static const long select_calls[] = {SYS_pselect6, ARCH_SELECT_CALLS, END};
static const long lock_calls[] = {SYS_futex, SYS_semop, SYS_semtimedop, SYS_flock, END};
static const long peer_calls[] = {SYS_ppoll,   SYS_epoll_pwait, SYS_recvfrom, SYS_recvmsg,
                                  SYS_sendto,  SYS_sendmsg,     SYS_accept,   SYS_accept4,
                                  SYS_connect, SYS_wait4,       SYS_waitid,   ARCH_POLL_CALLS,
                                  END};
static const long descriptor_calls[] = {SYS_read, SYS_write, SYS_readv, SYS_writev, END};
static const long file_calls[] = {SYS_pread64,
                                  SYS_pwrite64,
                                  SYS_preadv,
                                  SYS_pwritev,
                                  SYS_openat,
                                  SYS_close,
                                  SYS_fsync,
                                  SYS_fdatasync,
                                  SYS_msync,
                                  SYS_sync,
                                  SYS_newfstatat,
                                  SYS_statx,
                                  SYS_getdents64,
                                  SYS_ftruncate,
                                  SYS_fallocate,
                                  SYS_sendfile,
                                  SYS_io_getevents,
                                  ARCH_FILE_CALLS,
                                  END};

static bool is_among(long number, const long *calls)
{
    while (*calls != END && *calls != number)
        calls++;
    return *calls != END;
}

int blocked_open(uint32_t thread)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/self/task/%u/syscall", thread);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* By its link's text: a stat would wait for a file system that the thread is already waiting for.
 */
static bool is_pipe_or_socket(unsigned long fd)
{
    char path[64], target[8] = "";

    snprintf(path, sizeof path, "/proc/self/fd/%lu", fd);
    return readlink(path, target, sizeof target - 1) > 0 &&
           (target[0] != '/' || strncmp(target, "/dev/", strlen("/dev/")) == 0);
}

static enum host_state state_in(long number, unsigned long first_argument)
{
    /* Some runtimes sleep by selecting among no descriptors. */
    if (is_among(number, select_calls))
        return first_argument ? THREAD_ON_PEER : THREAD_SLEEPING;
    if (is_among(number, descriptor_calls))
        return is_pipe_or_socket(first_argument) ? THREAD_ON_PEER : THREAD_ON_FILE;
    return is_among(number, sleep_calls)  ? THREAD_SLEEPING
           : is_among(number, lock_calls) ? THREAD_ON_LOCK
           : is_among(number, peer_calls) ? THREAD_ON_PEER
           : is_among(number, file_calls) ? THREAD_ON_FILE
                                          : THREAD_BLOCKED;
}

/* The file holds "running", or a call's number, its arguments, sp and ip. In a fault the number is
 * -1. */
bool blocked_read(int fd, struct blockage *out)
{
    unsigned long values[ARGUMENTS + 2] = {0};
    char text[256], *next;
    ssize_t size = pread(fd, text, sizeof text - 1, 0);

    if (size <= 0)
        return false;
    text[size] = '\0';
    *out = (struct blockage){THREAD_RUNNING};

    long number = strtol(text, &next, 10);

    if (next == text)
        return true;
    for (size_t i = number < 0 ? ARGUMENTS : 0; i < ARGUMENTS + 2; i++)
        values[i] = strtoul(next, &next, 16);
    *out = (struct blockage){state_in(number, values[0]),
                             {.sp = values[ARGUMENTS], .ip = values[ARGUMENTS + 1]}};
    return true;
}

uint64_t blocked_count(uint32_t thread)
{
    static const char label[] = "\nvoluntary_ctxt_switches:";
    static char text[16 << 10];
    char path[64];

    snprintf(path, sizeof path, "/proc/self/task/%u/status", thread);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? read(fd, text, sizeof text - 1) : 0;

    if (fd >= 0)
        close(fd);
    text[size > 0 ? size : 0] = '\0';

    const char *line = strstr(text, label);

    return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}
