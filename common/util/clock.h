/* Clocks and sleeping. Any thread. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The Unix time at which a clock read zero. A thread can be switched out between two readings. */
static inline uint64_t clock_origin_unix_ns(clockid_t clock)
{
    enum { TRIES = 4, CLOSE_NS = 20000 };

    for (int left = TRIES;; left--) {
        uint64_t before = clock_read(clock), unix_ns = clock_read(CLOCK_REALTIME);

        if (clock_read(clock) - before < CLOSE_NS || left == 1)
            return unix_ns - before;
    }
}

/* The clock of a thread's CPU time, as pthread_getcpuclockid would give it. */
static inline int clock_of_thread(uint32_t thread)
{
    enum { PER_THREAD_SCHEDULER_TIME = 6 };

    return (int)(~thread << 3 | PER_THREAD_SCHEDULER_TIME);
}

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}

/* A raw call, because nanosleep would let pthread_cancel end a thread that holds our locks. */
static inline void clock_sleep(uint64_t ns)
{
    struct timespec span = clock_timespec(ns);

    syscall(SYS_nanosleep, &span, NULL);
}

/* `later - earlier`, or 0 when they are the other way round. */
static inline uint64_t since(uint64_t earlier, uint64_t later)
{
    return later > earlier ? later - earlier : 0;
}
