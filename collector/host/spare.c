#include "collector/host/spare.h"

#include "common/util/clock.h"
#include "common/util/filters.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_EVERY_NS (100 * NS_PER_MS)

/* The number before the slash in /proc/loadavg, which counts the calling thread. */
static long running_on_machine(void)
{
    char text[128] = "";
    int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    char *slash = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strchr(text, '/') : NULL;
    const char *count = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;

    if (fd >= 0)
        close(fd);
    return count ? strtol(count, NULL, 10) : CPU_SETSIZE;
}

/* The process may be bound to a few cores, and other processes may fill the machine. */
bool spare_core_exists(void)
{
    static uint64_t looked_ns, cpu_ns;
    static bool exists;
    uint64_t now = clock_now();
    cpu_set_t allowed;

    if (now - looked_ns < LOOK_EVERY_NS)
        return exists;

    uint64_t cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID),
             busy_cores = since(cpu_ns, cpu) / (now - looked_ns) + 1;

    exists = filters_allow(SYS_sched_getaffinity) &&
             sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
             busy_cores < (uint64_t)CPU_COUNT(&allowed) &&
             running_on_machine() <= sysconf(_SC_NPROCESSORS_ONLN);
    looked_ns = now;
    cpu_ns = cpu;
    return exists;
}
