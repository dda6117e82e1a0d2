#include "collector/host/kernel_version.h"

#include "common/util/system_name.h"

#include <stdlib.h>

long kernel_version(void)
{
    struct utsname system = system_name();
    char *end;
    long major = strtol(system.release, &end, 10);

    return KERNEL_RELEASE(major, *end == '.' ? strtol(end + 1, NULL, 10) : 0);
}
