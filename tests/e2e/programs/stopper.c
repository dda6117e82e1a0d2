/*
 * A preloaded library that lets a test schedule a wrapper. It stops the process before each sleep,
 * and before the STOP_AT-th call that names one of a job's files. Its program is left alone.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

static long calls_left;

__attribute__((constructor)) static void begin(void)
{
    const char *count = getenv("STOP_AT");

    calls_left = count ? strtol(count, NULL, 10) : 0;
    unsetenv("LD_PRELOAD");
}

static void count_call(const char *path)
{
    if (strstr(path, "job7") && --calls_left == 0) {
        dprintf(STDERR_FILENO, "stopped\n");
        raise(SIGSTOP);
    }
}

int access(const char *path, int mode)
{
    count_call(path);
    return NEXT(access)(path, mode);
}

int mkdir(const char *path, mode_t mode)
{
    count_call(path);
    return NEXT(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    count_call(from);
    return NEXT(rename)(from, to);
}

int rmdir(const char *path)
{
    count_call(path);
    return NEXT(rmdir)(path);
}

DIR *opendir(const char *path)
{
    count_call(path);
    return NEXT(opendir)(path);
}

long syscall(long number, ...)
{
    va_list list;
    long words[6];

    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_nanosleep)
        return raise(SIGSTOP);
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
