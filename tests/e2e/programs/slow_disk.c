/* A preloaded library that makes closing a trace slow, as a busy file system does. */
#include <sys/syscall.h>
#include <unistd.h>

int ftruncate(int fd, off_t length)
{
    sleep(1);
    return (int)syscall(SYS_ftruncate, fd, length);
}
