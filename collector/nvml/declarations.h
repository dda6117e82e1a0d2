/*
 * The little of nvml.h that cuprof uses, since not every toolkit has that header. A test holds
 * these to it.
 */
#pragma once

typedef struct nvmlDevice_st *nvml_device;
typedef struct nvmlGpmSample_st *nvml_sample;
typedef unsigned nvml_result;

/* X(our name, nvml.h's, the value) */
#define NVML_CONSTANTS(X)                                                                          \
    X(NVML_OK, NVML_SUCCESS, 0)                                                                    \
    X(NVML_NOT_STARTED, NVML_ERROR_UNINITIALIZED, 1)                                               \
    X(NVML_NOT_OFFERED, NVML_ERROR_NOT_SUPPORTED, 3)                                               \
    X(NVML_NO_SUCH_GPU, NVML_ERROR_NOT_FOUND, 6)                                                   \
    X(NVML_TOO_FEW_PLACES, NVML_ERROR_INSUFFICIENT_SIZE, 7)                                        \
    X(NVML_MULTIPROCESSOR_CLOCK, NVML_CLOCK_SM, 1)                                                 \
    X(NVML_SUPPORT_VERSION, NVML_GPM_SUPPORT_VERSION, 1)                                           \
    X(NVML_METRICS_VERSION, NVML_GPM_METRICS_GET_VERSION, 1)                                       \
    X(NVML_MULTIPROCESSORS, NVML_GPM_METRIC_SM_UTIL, 2)                                            \
    X(NVML_OCCUPANCY, NVML_GPM_METRIC_SM_OCCUPANCY, 3)                                             \
    X(NVML_INTEGER, NVML_GPM_METRIC_INTEGER_UTIL, 4)                                               \
    X(NVML_TENSOR, NVML_GPM_METRIC_ANY_TENSOR_UTIL, 5)                                             \
    X(NVML_MEMORY, NVML_GPM_METRIC_DRAM_BW_UTIL, 10)                                               \
    X(NVML_FP64, NVML_GPM_METRIC_FP64_UTIL, 11)                                                    \
    X(NVML_FP32, NVML_GPM_METRIC_FP32_UTIL, 12)                                                    \
    X(NVML_FP16, NVML_GPM_METRIC_FP16_UTIL, 13)                                                    \
    X(NVML_FOR_SETTING, nvmlClocksThrottleReasonApplicationsClocksSetting, 0x2)                    \
    X(NVML_FOR_POWER, nvmlClocksThrottleReasonSwPowerCap, 0x4)                                     \
    X(NVML_FOR_HARDWARE, nvmlClocksThrottleReasonHwSlowdown, 0x8)                                  \
    X(NVML_FOR_GROUP, nvmlClocksThrottleReasonSyncBoost, 0x10)                                     \
    X(NVML_FOR_HEAT, nvmlClocksThrottleReasonSwThermalSlowdown, 0x20)                              \
    X(NVML_FOR_GREAT_HEAT, nvmlClocksThrottleReasonHwThermalSlowdown, 0x40)                        \
    X(NVML_FOR_SUPPLY, nvmlClocksThrottleReasonHwPowerBrakeSlowdown, 0x80)

enum {
#define X(name, theirs, value) name = (value),
    NVML_CONSTANTS(X)
#undef X
};

struct nvml_support {
    unsigned version, is_supported;
};

/* The list has grown with each release, and the library may expect all of it to be there. */
enum { NVML_METRIC_PLACES = 1024 };

struct nvml_metrics {
    unsigned version, count;
    nvml_sample earlier, later;
    struct nvml_metric {
        unsigned id;
        nvml_result result;
        double percent;
        char *names[3];
    } at[NVML_METRIC_PLACES];
};

/* X(name less "nvml", parameters). Each returns an nvml_result. */
#define NVML_FUNCTIONS(X)                                                                          \
    X(Init_v2, (void))                                                                             \
    X(DeviceGetHandleByUUID, (const char *uuid, nvml_device *device))                              \
    X(DeviceGetTotalEnergyConsumption, (nvml_device device, unsigned long long *millijoules))      \
    X(DeviceGetClockInfo, (nvml_device device, unsigned clock, unsigned *megahertz))               \
    X(DeviceGetMaxClockInfo, (nvml_device device, unsigned clock, unsigned *megahertz))            \
    X(DeviceGetCurrentClocksThrottleReasons, (nvml_device device, unsigned long long *reasons))    \
    X(DeviceGetComputeRunningProcesses_v3,                                                         \
      (nvml_device device, unsigned *count, struct nvml_process *processes))                       \
    X(GpmQueryDeviceSupport, (nvml_device device, struct nvml_support * support))                  \
    X(GpmSampleAlloc, (nvml_sample * sample))                                                      \
    X(GpmSampleGet, (nvml_device device, nvml_sample sample))                                      \
    X(GpmMetricsGet, (struct nvml_metrics * metrics))

struct nvml_process;
