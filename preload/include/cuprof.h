/*
 * Optional controls for a program that runs under cuprof. For C and C++.
 *
 * There is nothing to link. Without cuprof every function does nothing. Any thread may call them,
 * in any order and any number of times.
 */
#ifndef CUPROF_H
#define CUPROF_H

#include <dlfcn.h>
#include <string.h>

enum cuprof_request {
    CUPROF_REQUEST_NAME = 1,
    CUPROF_REQUEST_START = 2,
    CUPROF_REQUEST_STOP = 3,
    CUPROF_REQUEST_FLUSH = 4,
    CUPROF_REQUEST_TRIM = 5
};

static inline void cuprof_send(int request, const void *pointer, const char *text)
{
    void (*receive)(int, const void *, const char *);
    /* A null handle is RTLD_DEFAULT, which strict modes do not declare. */
    void *symbol = dlsym(NULL, "cuprof_receive");

    if (!symbol) {
        dlerror();
        return;
    }
    memcpy(&receive, &symbol, sizeof receive);
    receive(request, pointer, text);
}

/* Names the live allocation that starts at `pointer`. The text is copied. */
static inline void cuprof_name(const void *pointer, const char *name)
{
    cuprof_send(CUPROF_REQUEST_NAME, pointer, name);
}

/* Starts recording, as cudaProfilerStart does. Run with --paused to skip what comes before. */
static inline void cuprof_start(void)
{
    cuprof_send(CUPROF_REQUEST_START, NULL, NULL);
}

static inline void cuprof_stop(void)
{
    cuprof_send(CUPROF_REQUEST_STOP, NULL, NULL);
}

/* Puts all GPU work that has finished into the trace. It does not wait for the GPU. */
static inline void cuprof_flush(void)
{
    cuprof_send(CUPROF_REQUEST_FLUSH, NULL, NULL);
}

/* Gives the pool's idle blocks back to the driver. Like cudaFree, it may wait for the GPU. */
static inline void cuprof_trim(void)
{
    cuprof_send(CUPROF_REQUEST_TRIM, NULL, NULL);
}

#endif
