/* A libnvidia-ml.so.1 that reads the simulated GPUs. */
#include "collector/nvml/declarations.h"
#include "tests/sim/observer.h"
#include "tests/sim/switches.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define X(name, parameters) nvml_result nvml##name parameters;
NVML_FUNCTIONS(X)
#undef X
nvml_result nvmlShutdown(void);
const char *nvmlErrorString(nvml_result result);

enum { MOST_GPUS = 8, TOP_MEGAHERTZ = 1980, IDLE_WATTS = 100, BUSY_WATTS = 500 };
enum { PERIOD_NS = 100000000 };

struct nvmlGpmSample_st {
    uint64_t time;
    struct worked worked;
};

static struct nvmlDevice_st {
    uint32_t ordinal;
    struct nvmlGpmSample_st published;
} devices[MOST_GPUS];

/* Every call holds it, so a child that is forked amid one hangs in its own. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned starts;
static uint64_t start_time;

/* The real one asks the kernel's driver. */
static void ask_driver(void)
{
    ioctl(-1, 0);
    usleep((useconds_t)switch_number("SIM_NVML_CALL_MS", 0) * 1000);
}

static nvml_result enter(void)
{
    pthread_mutex_lock(&lock);
    ask_driver();

    nvml_result result = starts ? NVML_OK : NVML_NOT_STARTED;

    pthread_mutex_unlock(&lock);
    return result;
}

const char *nvmlErrorString(nvml_result result)
{
    return result == NVML_NOT_STARTED   ? "Uninitialized"
           : result == NVML_NO_SUCH_GPU ? "Not Found"
                                        : "Not Supported";
}

nvml_result nvmlInit_v2(void)
{
    if (switch_refuses("nvml"))
        return NVML_NOT_OFFERED;
    pthread_mutex_lock(&lock);
    ask_driver();
    if (!starts++)
        start_time = simulated_now();
    pthread_mutex_unlock(&lock);
    return NVML_OK;
}

nvml_result nvmlShutdown(void)
{
    pthread_mutex_lock(&lock);
    starts -= starts > 0;
    pthread_mutex_unlock(&lock);
    return NVML_OK;
}

nvml_result nvmlDeviceGetHandleByUUID(const char *uuid, nvml_device *device)
{
    for (uint32_t ordinal = 0; ordinal < MOST_GPUS; ordinal++) {
        const uint64_t parts[] = {switch_number("SIM_SERIAL", 0), ordinal};
        char own[48], *end = stpcpy(own, switch_number("SIM_MIG", 0) ? "MIG" : "GPU");

        for (size_t i = 0; i < sizeof parts; i++)
            end += sprintf(end, "%s%02x", !i || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                           (unsigned)(parts[i / 8] >> i % 8 * 8 & 0xff));
        if (strcmp(uuid, own) == 0) {
            devices[ordinal].ordinal = ordinal;
            *device = &devices[ordinal];
            return enter();
        }
    }
    return NVML_NO_SUCH_GPU;
}

nvml_result nvmlDeviceGetTotalEnergyConsumption(nvml_device device, unsigned long long *millijoules)
{
    nvml_result result = enter();
    struct worked worked = simulated_driver.worked(device->ordinal);

    if (result == NVML_OK)
        *millijoules = 1 + ((simulated_now() - start_time) * IDLE_WATTS +
                            (worked.reading_ns + worked.adding_ns) * (BUSY_WATTS - IDLE_WATTS)) /
                               1000000;
    return result;
}

nvml_result nvmlDeviceGetClockInfo(nvml_device device, unsigned clock, unsigned *megahertz)
{
    (void)device;
    (void)clock;
    *megahertz = switch_number("SIM_THROTTLE", 0) ? TOP_MEGAHERTZ / 2 : TOP_MEGAHERTZ;
    return enter();
}

nvml_result nvmlDeviceGetMaxClockInfo(nvml_device device, unsigned clock, unsigned *megahertz)
{
    (void)device;
    (void)clock;
    *megahertz = TOP_MEGAHERTZ;
    return enter();
}

nvml_result nvmlDeviceGetCurrentClocksThrottleReasons(nvml_device device,
                                                      unsigned long long *reasons)
{
    (void)device;
    *reasons = switch_number("SIM_THROTTLE", 0);
    return enter();
}

/* It only counts them. */
nvml_result nvmlDeviceGetComputeRunningProcesses_v3(nvml_device device, unsigned *count,
                                                    struct nvml_process *processes)
{
    nvml_result result = enter();

    (void)device;
    (void)processes;
    *count = (unsigned)switch_number("SIM_PROCESSES", 1);
    return result == NVML_OK && *count ? NVML_TOO_FEW_PLACES : result;
}

nvml_result nvmlGpmQueryDeviceSupport(nvml_device device, struct nvml_support *support)
{
    (void)device;
    support->is_supported = !switch_refuses("gpm");
    return enter();
}

nvml_result nvmlGpmSampleAlloc(nvml_sample *sample)
{
    *sample = calloc(1, sizeof **sample);
    return enter();
}

nvml_result nvmlGpmSampleGet(nvml_device device, nvml_sample sample)
{
    nvml_result result = enter();

    if (simulated_now() / PERIOD_NS != device->published.time / PERIOD_NS)
        device->published =
            (struct nvmlGpmSample_st){simulated_now(), simulated_driver.worked(device->ordinal)};
    *sample = device->published;
    return result;
}

nvml_result nvmlGpmMetricsGet(struct nvml_metrics *metrics)
{
    const struct nvmlGpmSample_st *earlier = metrics->earlier, *later = metrics->later;
    double ns = (double)(later->time - earlier->time);
    double reading = (double)(later->worked.reading_ns - earlier->worked.reading_ns) / ns,
           adding = (double)(later->worked.adding_ns - earlier->worked.adding_ns) / ns;
    double busy = fmax(1, reading + adding);
    const double percents[] = {
        [NVML_MEMORY] = 80 * reading + 10 * adding,
        [NVML_INTEGER] = 5 * reading + 70 * adding,
        [NVML_MULTIPROCESSORS] = 100 * (reading + adding),
        [NVML_OCCUPANCY] = 50 * (reading + adding),
        [NVML_FP16] = 0,
    };

    for (struct nvml_metric *metric = metrics->at; metric < metrics->at + metrics->count;
         metric++) {
        metric->result = metric->id <= NVML_FP16 ? NVML_OK : NVML_NOT_OFFERED;
        metric->percent =
            metric->result == NVML_OK && ns > 0 ? percents[metric->id] / busy : (double)NAN;
    }
    return NVML_OK;
}
