/* Finds out what inherited seccomp filters do, which Linux lets no process read. */
#pragma once

#include "common/util/filter_calls.h"

/* The calls that killed a throwaway child. For a small process that is known to be free to fork. */
syscall_set filter_trial_fatal(void);
