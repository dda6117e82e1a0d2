/* PC sampling of every context, at level 3. */
#include "collector/cupti/devices.h"
#include "collector/cupti/library.h"
#include "collector/cupti/sampled_code.h"
#include "collector/cupti/subscriber.h"
#include "collector/recording/intern.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/sample_source.h"
#include "common/util/patience.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_REASONS = 64, MAX_REASON_INDEX = 256, HARDWARE_BUFFER = 32 << 20 };

/* When sampling ends, CUPTI hands over one buffer more and drops the PCs that do not fit in it. */
enum { BUFFER_PCS = 32768 };

#define REASON_PREFIX "smsp__pcsamp_warps_issue_stalled_"

/*
 * CUPTI steps through an array of PCs by its own idea of their size, which grew in CUDA 12.4. So
 * the array is laid out for the library that is loaded, and read only up to the old size.
 */
enum { OLD_PC_SIZE = 56, PC_SIZE = 64, FIRST_VERSION_OF_PC_SIZE = 22 };

_Static_assert(offsetof(CUpti_PCSamplingPCData, stallReason) + sizeof(void *) == OLD_PC_SIZE,
               "the fields that are read here are in every version");
_Static_assert(sizeof(CUpti_PCSamplingData) == 80 &&
                   sizeof(CUpti_PCSamplingConfigurationInfo) == 32 &&
                   sizeof(CUpti_PCSamplingStallReason) == 8,
               "these are the same from CUDA 12.0 to 13.2; a change must follow cupti.version");

enum { MAX_SAMPLERS = 256 };

#define DRAIN_PATIENCE_NS (5 * NS_PER_S)

struct sample_buffer {
    CUpti_PCSamplingData data;
    uint64_t pcs[BUFFER_PCS * (PC_SIZE / sizeof(uint64_t))];
    CUpti_PCSamplingStallReason reasons[BUFFER_PCS][MAX_REASONS];
};

struct pc_sampler {
    CUcontext context;
    uint32_t reason_name[MAX_REASON_INDEX]; /* 0 for counters that are no reason */
    bool is_not_issued[MAX_REASON_INDEX];   /* it counts some of its reason's samples again */
    /* CUPTI fills the first by itself, and moves from there to the second when asked. */
    struct sample_buffer *configured, *drained;
};

/* A thread that wants to use a sampler takes it out of its slot, so no two use one at once. */
static struct sampler_slot {
    _Atomic CUcontext context; /* NULL for a free slot */
    struct pc_sampler *_Atomic sampler;
    atomic_bool is_orphaned; /* its context ended while the sampler was out */
} slots[MAX_SAMPLERS];

static size_t pc_size(void)
{
    return cupti.version >= FIRST_VERSION_OF_PC_SIZE ? PC_SIZE : OLD_PC_SIZE;
}

static CUpti_PCSamplingPCData *pc_at(const CUpti_PCSamplingData *data, size_t index)
{
    return (void *)((char *)data->pPcData + index * pc_size());
}

static struct sample_buffer *samples_new(size_t reasons)
{
    struct sample_buffer *samples = calloc(1, sizeof *samples);

    if (!samples)
        return NULL;
    samples->data = (CUpti_PCSamplingData){
        .size = sizeof samples->data, .collectNumPcs = BUFFER_PCS, .pPcData = (void *)samples->pcs};
    for (size_t i = 0; i < BUFFER_PCS; i++) {
        CUpti_PCSamplingPCData *pc = pc_at(&samples->data, i);

        pc->size = pc_size();
        pc->stallReasonCount = reasons;
        pc->stallReason = samples->reasons[i];
    }
    return samples;
}

static CUptiResult choose_reasons(struct pc_sampler *sampler, uint32_t *chosen, size_t *count)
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
        char *name = list->text[i], *suffix = strstr(name, "_not_issued");

        if (list->index[i] >= MAX_REASON_INDEX)
            continue;
        if (suffix)
            *suffix = '\0';
        sampler->is_not_issued[list->index[i]] = suffix != NULL;
        chosen[(*count)++] = list->index[i];
        if (strncmp(name, REASON_PREFIX, strlen(REASON_PREFIX)) == 0)
            sampler->reason_name[list->index[i]] = intern_string(name + strlen(REASON_PREFIX));
    }
    free(list);
    return result;
}

static CUptiResult configure(struct pc_sampler *sampler)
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

static uint32_t not_issued_at(const struct pc_sampler *sampler, const CUpti_PCSamplingPCData *pc,
                              uint32_t name)
{
    for (size_t i = 0; i < pc->stallReasonCount && i < MAX_REASONS; i++) {
        uint32_t index = pc->stallReason[i].pcSamplingStallReasonIndex % MAX_REASON_INDEX;

        if (sampler->is_not_issued[index] && sampler->reason_name[index] == name)
            return pc->stallReason[i].samples;
    }
    return 0;
}

static void record_samples(const struct pc_sampler *sampler, CUpti_PCSamplingData *data)
{
    uint64_t now = recorder_now(), total = 0;

    for (size_t i = 0; i < data->totalNumPcs && i < BUFFER_PCS; i++) {
        const CUpti_PCSamplingPCData *pc = pc_at(data, i);
        uint32_t instruction = sampled_code_define(pc->cubinCrc, pc->functionName, pc->pcOffset);

        for (size_t j = 0; j < pc->stallReasonCount && j < MAX_REASONS; j++) {
            CUpti_PCSamplingStallReason stall = pc->stallReason[j];
            uint32_t index = stall.pcSamplingStallReasonIndex % MAX_REASON_INDEX;
            uint32_t name = sampler->reason_name[index];

            if (!name || !stall.samples || sampler->is_not_issued[index])
                continue;
            total += stall.samples;
            recorder_write(&(struct record){
                RECORD_SAMPLES, .samples = {.time = now,
                                            .instruction = instruction,
                                            .reason = name,
                                            .count = stall.samples,
                                            .not_issued = not_issued_at(sampler, pc, name)}});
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

static void record_overflow(uint64_t time)
{
    recorder_write(
        &(struct record){RECORD_SAMPLE_TOTALS, .sample_totals = {.time = time, .overflowed = 1}});
}

static void drain(struct pc_sampler *sampler)
{
    enum { MAX_ROUNDS = 1000 };
    CUpti_PCSamplingData *data = &sampler->drained->data;

    for (int round = 0; round < MAX_ROUNDS; round++) {
        CUptiResult result = cupti.PCSamplingGetData(&(CUpti_PCSamplingGetDataParams){
            CUpti_PCSamplingGetDataParamsSize, NULL, sampler->context, data});

        if (result == CUPTI_ERROR_OUT_OF_MEMORY)
            record_overflow(recorder_now());
        if (result != CUPTI_SUCCESS || !data->totalNumPcs)
            return;
        record_samples(sampler, data);
    }
}

static void disable(struct pc_sampler *sampler)
{
    cupti.PCSamplingDisable(&(CUpti_PCSamplingDisableParams){CUpti_PCSamplingDisableParamsSize,
                                                             NULL, sampler->context});
}

static void sampler_free(struct pc_sampler *sampler)
{
    free(sampler->configured);
    free(sampler->drained);
    free(sampler);
}

static void note_refusal(uint32_t device, CUptiResult result)
{
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        note_write(NOTE_NO_SAMPLING,
                   "sampling is restricted to administrators here. One can allow it with "
                   "'options nvidia NVreg_RestrictProfilingToAdminUsers=0' in /etc/modprobe.d "
                   "and a reboot. This process ran at level 2");
    else
        note_write(NOTE_NO_SAMPLING, "CUPTI refused to sample GPU %u (%s), so it ran at level 2",
                   device, cupti_error_name(result));
}

static struct sampler_slot *claim_slot(CUcontext context)
{
    for (struct sampler_slot *slot = slots; slot < slots + MAX_SAMPLERS; slot++) {
        CUcontext none = NULL;

        if (atomic_compare_exchange_strong(&slot->context, &none, context))
            return slot;
    }
    return NULL;
}

static void begin(CUcontext context)
{
    uint32_t device = 0;

    cupti.GetDeviceId(context, &device);
    if (!devices_claim_sampling(device)) {
        note_write(NOTE_NO_SAMPLING,
                   "another process is sampling GPU %u and only one can, so this one ran at "
                   "level 2",
                   device);
        return;
    }

    struct pc_sampler *sampler = calloc(1, sizeof *sampler);
    struct sampler_slot *slot = sampler ? claim_slot(context) : NULL;

    if (!slot) {
        note_refusal(device, CUPTI_ERROR_OUT_OF_MEMORY);
        free(sampler);
        return;
    }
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
        slot->context = NULL;
        return;
    }
    recorder_progress()->measured |= MEASURED_SAMPLES;
    slot->sampler = sampler;
}

static void end_slot(struct sampler_slot *slot, CUcontext context)
{
    struct patience patience = {DRAIN_PATIENCE_NS};
    uint64_t start = recorder_now();
    struct pc_sampler *sampler;

    while (!(sampler = atomic_exchange(&slot->sampler, NULL))) {
        if (slot->context != context)
            return;
        if (!patience_nap(&patience)) {
            slot->is_orphaned = true;
            record_overflow(start);
            return;
        }
    }
    drain(sampler);
    disable(sampler);
    record_samples(sampler, &sampler->configured->data);
    if (sampler->configured->data.remainingNumPcs)
        record_overflow(start);
    sampler_free(sampler);
    slot->context = NULL;
}

/* Ends one context's sampling, or with NULL every context's. */
static void end(CUcontext wanted)
{
    for (struct sampler_slot *slot = slots; slot < slots + MAX_SAMPLERS; slot++) {
        CUcontext context = slot->context;

        if (context && !slot->is_orphaned && (!wanted || context == wanted))
            end_slot(slot, context);
    }
}

static void begin_timed(CUcontext context)
{
    uint64_t start = recorder_now();

    begin(context);
    recorder_write(
        &(struct record){RECORD_SPAN, .span = {.time = start,
                                               .duration = recorder_now() - start,
                                               .kind = SPAN_OWN,
                                               .name = intern_string("setting up PC sampling")}});
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    const CUpti_ModuleResourceData *module = resource->resourceDescriptor;

    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        begin_timed(resource->context);
    else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        end(resource->context);
    else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        sampled_code_keep(module->pCubin, module->cubinSize);
}

static bool start_listening(void)
{
    if (process.settings.level < 3)
        return false;
    if (!cupti.can_sample) {
        note_write(NOTE_NO_SAMPLING, "this CUPTI has no PC sampling, so it ran at level 2");
        return false;
    }
    sampled_code_start();
    subscriber_listen(on_resource);
    return true;
}

/* Records the samples that CUPTI has decoded so far. */
static void drain_all(void)
{
    for (struct sampler_slot *slot = slots; slot < slots + MAX_SAMPLERS; slot++) {
        struct pc_sampler *sampler =
            slot->sampler && !slot->is_orphaned ? atomic_exchange(&slot->sampler, NULL) : NULL;

        if (sampler) {
            drain(sampler);
            slot->sampler = sampler;
        }
    }
}

static void end_all(void)
{
    end(NULL);
}

const struct sample_source pc_source = {start_listening, drain_all, end_all};
