/* Reads a seccomp filter that is about to be installed. */
#pragma once

#include "common/util/filter_calls.h"

#include <linux/filter.h>

/* The calls that it may answer by killing the caller or by raising SIGSYS. */
syscall_set filter_rules_fatal(const struct sock_fprog *filter);
