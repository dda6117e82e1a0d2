/* Snapshots from the kernel's task clock. No signal is involved, but many systems forbid it. */
#pragma once

#include "collector/host/snapshot.h"

extern const struct snapshot_source perf_source;

/* Needs less privilege, but takes no snapshot while the thread is inside a system call. */
extern const struct snapshot_source perf_user_source;
