/* What the scenarios share. Each runs as `scenarios NAME [ARGUMENT]`, with CUDA already started. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define MS UINT64_C(1000000)

/* MUST ends the program on an error. SHOW prints the result, to be compared with a native run's. */
#define MUST(call) support_must((CUresult)(call), #call)
#define SHOW(call) support_show(call, #call)

#define DEFINE_SCENARIO(name, starts_cuda)                                                         \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        support_add(#name, name, starts_cuda);                                                     \
    }                                                                                              \
    static void name(void)
#define SCENARIO(name) DEFINE_SCENARIO(name, true)
#define SCENARIO_BEFORE_CUDA(name) DEFINE_SCENARIO(name, false)

extern const char *argument;
extern CUcontext context;
extern CUfunction bump, inspect;

void support_add(const char *name, void (*run)(void), bool starts_cuda);
void support_must(CUresult result, const char *call);
void support_show(CUresult result, const char *call);

void support_start(void);
CUstream support_stream(void);
void support_launch(CUfunction kernel, CUdeviceptr data, uint64_t bytes, uint64_t ns,
                    CUstream stream);
/* Launches this many kernels that touch no memory, and waits for them. */
void support_kernels(CUfunction kernel, int count);
uint32_t support_read(CUdeviceptr address);
/* Leaves an idle block of this size in the pool, so that the next request is a hit. */
void support_prime(size_t bytes);
void support_sleep(unsigned ms);
void support_in_threads(void *(*run)(void *), size_t count, size_t stack_size);
/* Prints "ready", and returns when a byte arrives on standard input or it is closed. */
void support_pause(void);

static inline bool support_is(const char *word)
{
    return strcmp(argument, word) == 0;
}
