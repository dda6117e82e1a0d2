#include "collector/cupti/sampling.h"

#include "collector/cupti/cubins.h"
#include "collector/cupti/devices.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum { MAX_REASONS = 64, MAX_REASON_INDEX = 256, BUFFER_PCS = 4096, HARDWARE_BUFFER = 32 << 20 };

#define REASON_PREFIX "smsp__pcsamp_warps_issue_stalled_"

struct samples {
    CUpti_PCSamplingData data;
    CUpti_PCSamplingPCData pcs[BUFFER_PCS];
    CUpti_PCSamplingStallReason reasons[BUFFER_PCS][MAX_REASONS];
};

struct sampler {
    struct sampler *next;
    CUcontext context;
    uint32_t reason_name[MAX_REASON_INDEX]; /* 0 for counters that repeat others */
    /* CUPTI fills the first by itself, and moves from there to the second when asked. */
    struct samples *configured, *drained;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sampler *samplers;

static struct samples *samples_new(size_t reasons)
{
    struct samples *samples = calloc(1, sizeof *samples);

    if (!samples)
        return NULL;
    samples->data = (CUpti_PCSamplingData){
        .size = sizeof samples->data, .collectNumPcs = BUFFER_PCS, .pPcData = samples->pcs};
    for (size_t i = 0; i < BUFFER_PCS; i++)
        samples->pcs[i] = (CUpti_PCSamplingPCData){.size = sizeof samples->pcs[i],
                                                   .stallReasonCount = reasons,
                                                   .stallReason = samples->reasons[i]};
    return samples;
}

/* Keeps the plain stall reasons. The "_not_issued" ones count the same samples a second time. */
static CUptiResult choose_reasons(struct sampler *sampler, uint32_t *chosen, size_t *count)
{
    size_t all = 0;
    CUptiResult result =
        cupti.PCSamplingGetNumStallReasons(&(CUpti_PCSamplingGetNumStallReasonsParams){
            CUpti_PCSamplingGetNumStallReasonsParamsSize, NULL, sampler->context, &all});
    struct {
        uint32_t index[MAX_REASON_INDEX];
        char *name[MAX_REASON_INDEX];
        char text[MAX_REASON_INDEX][CUPTI_STALL_REASON_STRING_SIZE];
    } *list = calloc(1, sizeof *list);

    if (result == CUPTI_SUCCESS && (!list || all > MAX_REASON_INDEX))
        result = CUPTI_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; result == CUPTI_SUCCESS && i < all; i++)
        list->name[i] = list->text[i];
    if (result == CUPTI_SUCCESS)
        result = cupti.PCSamplingGetStallReasons(&(CUpti_PCSamplingGetStallReasonsParams){
            CUpti_PCSamplingGetStallReasonsParamsSize, NULL, sampler->context, all, list->index,
            list->name});
    *count = 0;
    for (size_t i = 0; result == CUPTI_SUCCESS && i < all && *count < MAX_REASONS; i++) {
        const char *name = list->text[i];

        if (list->index[i] >= MAX_REASON_INDEX || strstr(name, "_not_issued"))
            continue;
        chosen[(*count)++] = list->index[i];
        if (strncmp(name, REASON_PREFIX, strlen(REASON_PREFIX)) == 0)
            sampler->reason_name[list->index[i]] = intern_string(name + strlen(REASON_PREFIX));
    }
    free(list);
    return result;
}

static CUptiResult configure(struct sampler *sampler)
{
    uint32_t reasons[MAX_REASONS];
    size_t count;
    CUptiResult result = choose_reasons(sampler, reasons, &count);

    if (result != CUPTI_SUCCESS)
        return result;
    sampler->configured = samples_new(count);
    sampler->drained = samples_new(count);
    if (!sampler->configured || !sampler->drained)
        return CUPTI_ERROR_OUT_OF_MEMORY;

#define ATTRIBUTE(name) .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        {ATTRIBUTE(SAMPLING_PERIOD),
         .attributeData.samplingPeriodData = {process.settings.sample_period_log2}},
        {ATTRIBUTE(STALL_REASON), .attributeData.stallReasonData = {count, reasons}},
        {ATTRIBUTE(HARDWARE_BUFFER_SIZE),
         .attributeData.hardwareBufferSizeData = {HARDWARE_BUFFER}},
        {ATTRIBUTE(SAMPLING_DATA_BUFFER),
         .attributeData.samplingDataBufferData = {&sampler->configured->data}},
        {ATTRIBUTE(COLLECTION_MODE),
         .attributeData.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}},
    };
#undef ATTRIBUTE

    return cupti.PCSamplingSetConfigurationAttribute(&(CUpti_PCSamplingConfigurationInfoParams){
        CUpti_PCSamplingConfigurationInfoParamsSize, NULL, sampler->context,
        sizeof attributes / sizeof *attributes, attributes});
}

static void record_samples(const struct sampler *sampler, CUpti_PCSamplingData *data)
{
    uint64_t now = recorder_now(), total = 0;

    for (size_t i = 0; i < data->totalNumPcs && i < BUFFER_PCS; i++) {
        const CUpti_PCSamplingPCData *pc = &data->pPcData[i];
        uint32_t instruction = cubins_instruction(pc->cubinCrc, pc->functionName, pc->pcOffset);

        for (size_t j = 0; j < pc->stallReasonCount && j < MAX_REASONS; j++) {
            CUpti_PCSamplingStallReason stall = pc->stallReason[j];
            uint32_t name =
                sampler->reason_name[stall.pcSamplingStallReasonIndex % MAX_REASON_INDEX];

            if (!name || !stall.samples)
                continue;
            total += stall.samples;
            recorder_write(&(struct record){RECORD_SAMPLES, .samples = {.time = now,
                                                                        .instruction = instruction,
                                                                        .reason = name,
                                                                        .count = stall.samples}});
        }
    }
    if (total || data->droppedSamples)
        recorder_write(&(struct record){
            RECORD_SAMPLE_TOTALS,
            .sample_totals = {.time = now,
                              .total = total,
                              .dropped = data->droppedSamples,
                              .period = UINT64_C(1) << process.settings.sample_period_log2}});
    data->totalNumPcs = data->totalSamples = data->droppedSamples = 0;
}

static void drain(struct sampler *sampler)
{
    enum { MAX_ROUNDS = 1000 };
    CUpti_PCSamplingData *data = &sampler->drained->data;

    for (int round = 0; round < MAX_ROUNDS; round++) {
        CUptiResult result = cupti.PCSamplingGetData(&(CUpti_PCSamplingGetDataParams){
            CUpti_PCSamplingGetDataParamsSize, NULL, sampler->context, data});

        if (result == CUPTI_ERROR_OUT_OF_MEMORY)
            recorder_write(&(struct record){
                RECORD_SAMPLE_TOTALS, .sample_totals = {.time = recorder_now(), .overflowed = 1}});
        if (result != CUPTI_SUCCESS || !data->totalNumPcs)
            return;
        record_samples(sampler, data);
    }
}

static void disable(struct sampler *sampler)
{
    cupti.PCSamplingDisable(&(CUpti_PCSamplingDisableParams){CUpti_PCSamplingDisableParamsSize,
                                                             NULL, sampler->context});
}

static void sampler_free(struct sampler *sampler)
{
    free(sampler->configured);
    free(sampler->drained);
    free(sampler);
}

static void note_refusal(uint32_t device, CUptiResult result)
{
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        recorder_note(NOTE_NO_SAMPLING,
                      "sampling is restricted to administrators here. One can allow it with "
                      "'options nvidia NVreg_RestrictProfilingToAdminUsers=0' in /etc/modprobe.d "
                      "and a reboot. This process ran at level 2");
    else
        recorder_note(NOTE_NO_SAMPLING, "CUPTI refused to sample GPU %u (%s), so it ran at level 2",
                      device, cupti_error_name(result));
}

static void begin(CUcontext context)
{
    uint32_t device = 0;

    cupti.GetDeviceId(context, &device);
    if (!devices_claim_sampling(device)) {
        recorder_note(NOTE_NO_SAMPLING,
                      "another process is sampling GPU %u and only one can, so this one ran at "
                      "level 2",
                      device);
        return;
    }

    struct sampler *sampler = calloc(1, sizeof *sampler);

    if (!sampler)
        return;
    sampler->context = context;

    CUptiResult result = cupti.PCSamplingEnable(
        &(CUpti_PCSamplingEnableParams){CUpti_PCSamplingEnableParamsSize, NULL, context});

    if (result == CUPTI_SUCCESS) {
        result = configure(sampler);
        if (result != CUPTI_SUCCESS)
            disable(sampler);
    }
    if (result != CUPTI_SUCCESS) {
        note_refusal(device, result);
        sampler_free(sampler);
        return;
    }
    recorder_progress()->measured |= MEASURED_SAMPLES;
    pthread_mutex_lock(&lock);
    LL_PREPEND(samplers, sampler);
    pthread_mutex_unlock(&lock);
}

/* Ends one context's sampling, or with NULL every context's. */
static void end(CUcontext context)
{
    struct sampler *sampler, *next, *ended = NULL;

    pthread_mutex_lock(&lock);
    LL_FOREACH_SAFE(samplers, sampler, next) {
        if (!context || sampler->context == context) {
            LL_DELETE(samplers, sampler);
            LL_PREPEND(ended, sampler);
        }
    }
    pthread_mutex_unlock(&lock);
    LL_FOREACH_SAFE(ended, sampler, next) {
        uint64_t start = recorder_now();

        drain(sampler);
        disable(sampler);
        record_samples(sampler, &sampler->configured->data);
        if (sampler->configured->data.remainingNumPcs)
            recorder_write(&(struct record){RECORD_SAMPLE_TOTALS,
                                            .sample_totals = {.time = start, .overflowed = 1}});
        sampler_free(sampler);
    }
}

void sampling_start(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId ids[] = {CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                           CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                           CUPTI_CBID_RESOURCE_MODULE_LOADED};

    if (!cupti.can_sample) {
        recorder_note(NOTE_NO_SAMPLING, "this CUPTI has no PC sampling, so it ran at level 2");
        return;
    }
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++)
        cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, ids[i]);
}

void sampling_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    const CUpti_ModuleResourceData *module = resource->resourceDescriptor;

    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        begin(resource->context);
    else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        end(resource->context);
    else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        cubins_keep(module->pCubin, module->cubinSize);
}

void sampling_drain(void)
{
    struct sampler *sampler;

    pthread_mutex_lock(&lock);
    LL_FOREACH(samplers, sampler)
        drain(sampler);
    pthread_mutex_unlock(&lock);
}

void sampling_stop(void)
{
    end(NULL);
}
