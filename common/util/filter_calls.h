/* The system calls that cuprof makes in a profiled process and that a program may never make. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Older headers lack it, and it has one number on every processor. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#ifdef SYS_readlink
#define SYS_reading_a_link SYS_readlink
#else
#define SYS_reading_a_link SYS_readlinkat
#endif

static const struct filter_call {
    long number;
    bool is_common;      /* presumed safe under an unknown filter */
    long first_argument; /* with which it is tried; the others are 0 */
} filter_calls[] = {
    /* Tried first, since it turns off the core dumps of the trials that follow. */
    {SYS_prctl, true, PR_SET_DUMPABLE},
    {SYS_openat, true, -1},
    {SYS_pread64, true, -1},
    {SYS_writev, true, -1},
    {SYS_pipe2, true},
    {SYS_reading_a_link, true},
    {SYS_clock_gettime, true},
    {SYS_ioctl, true, -1},
    {SYS_fchmod, true, -1},
    {SYS_flock, true, -1},
    {SYS_fstatfs, true, -1},
    {SYS_sendfile, false, -1},
    {SYS_fallocate, false, -1},
    {SYS_uname},
    {SYS_sched_getaffinity},
    {SYS_sigaltstack},
    {SYS_timer_create, false, -1},
    {SYS_timer_settime, false, -1},
    {SYS_timer_delete, false, -1},
    {SYS_perf_event_open},
    {SYS_unshare, false, CLONE_FILES},
    {SYS_close_range, false, -1},
    /* These are not tried: one needs a signal's frame, and the others have started the process. */
    {SYS_rt_sigreturn, true},
    {SYS_clone, true},
    {SYS_execve, true},
    {SYS_wait4, true},
};

enum { FILTER_CALLS = sizeof filter_calls / sizeof *filter_calls, TRIED_CALLS = FILTER_CALLS - 4 };

/* A bit for each row above. */
typedef uint32_t syscall_set;

_Static_assert(FILTER_CALLS < 32, "each call has a bit");

#define ALL_FILTER_CALLS (((syscall_set)1 << FILTER_CALLS) - 1)
