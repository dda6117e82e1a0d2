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
    CUptiResult (*GetGraphNodeId)(CUgraphNode node, uint64_t *id);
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

/*
 * The driver reports only to the first copy of CUPTI that attaches. Only cuptiFinalize would detach
 * ours, and it can crash a program that has used graphs. So once ours has attached, it serves the
 * program too, whichever copy that loads.
 */
void cupti_begin_sharing(void);

/* Whether a program's use of this symbol must go to our copy. Any thread. */
bool cupti_shares(const char *name);

/* The path of a loaded copy that is not ours, or NULL. The caller frees it. */
char *cupti_second_copy(void);

/* The handle of the copy that serves the program, or NULL. */
void *cupti_program_copy(void);
