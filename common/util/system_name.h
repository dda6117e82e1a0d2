/* What uname says, also under a seccomp filter that kills for it. */
#pragma once

#include <sys/utsname.h>

/* Only the host's name and the release are sure to be set. Each is empty if it is not known. */
struct utsname system_name(void);
