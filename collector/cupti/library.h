/* Finds and loads CUPTI, and holds its entry points. */
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <stdbool.h>

#define CUPTI_REQUIRED(X)                                                                          \
    X(GetVersion)                                                                                  \
    X(GetResultString)                                                                             \
    X(GetTimestamp)                                                                                \
    X(GetCallbackName)                                                                             \
    X(GetDeviceId)                                                                                 \
    X(Subscribe)                                                                                   \
    X(Unsubscribe)                                                                                 \
    X(EnableCallback)                                                                              \
    X(Finalize)                                                                                    \
    X(ActivityRegisterCallbacks)                                                                   \
    X(ActivitySetAttribute)                                                                        \
    X(ActivityEnable)                                                                              \
    X(ActivityDisable)                                                                             \
    X(ActivityFlushAll)                                                                            \
    X(ActivityGetNextRecord)                                                                       \
    X(ActivityGetNumDroppedRecords)                                                                \
    X(ActivityConfigureUnifiedMemoryCounter)

#define CUPTI_SAMPLING(X)                                                                          \
    X(PCSamplingEnable)                                                                            \
    X(PCSamplingDisable)                                                                           \
    X(PCSamplingGetNumStallReasons)                                                                \
    X(PCSamplingGetStallReasons)                                                                   \
    X(PCSamplingSetConfigurationAttribute)                                                         \
    X(PCSamplingGetData)                                                                           \
    X(GetCubinCrc)                                                                                 \
    X(GetSassToSourceCorrelation)

struct cupti {
    void *handle;
    uint32_t version;
    bool can_sample;
    CUptiResult (*GetGraphExecId)(CUgraphExec executable, uint32_t *id); /* NULL in an older one */
#define X(name) __typeof__(cupti##name) *(name);
    CUPTI_REQUIRED(X)
    CUPTI_SAMPLING(X)
#undef X
};

/* Read-only once cupti_load has returned. */
extern struct cupti cupti;

/* Loads a CUPTI that the driver can serve. On failure, `why` says what was wrong. */
bool cupti_load(int driver_version, char *why, size_t size);

const char *cupti_error_name(CUptiResult result);

/* The handle of the copy that the program means: one that it loaded, else ours, else NULL. */
void *cupti_program_copy(void);
