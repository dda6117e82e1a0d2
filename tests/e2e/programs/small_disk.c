/* A preloaded library under which every disk seems to have DISK_FREE bytes left. */
#include <stdlib.h>
#include <sys/statvfs.h>

int fstatvfs(int fd, struct statvfs *disk)
{
    const char *bytes = getenv("DISK_FREE");

    (void)fd;
    *disk = (struct statvfs){.f_frsize = 1, .f_blocks = 1UL << 40};
    disk->f_bavail = bytes ? strtoul(bytes, NULL, 10) : 0;
    return 0;
}
