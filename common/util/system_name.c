#include "common/util/system_name.h"

#include "common/util/filters.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void read_line(const char *path, char *out, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    if (read(fd, out, size - 1) > 0)
        out[strcspn(out, "\n")] = '\0';
    close(fd);
}

struct utsname system_name(void)
{
    struct utsname names = {0};

    if (filters_allow(SYS_uname) && uname(&names) == 0)
        return names;
    read_line("/proc/sys/kernel/hostname", names.nodename, sizeof names.nodename);
    read_line("/proc/sys/kernel/osrelease", names.release, sizeof names.release);
    return names;
}
