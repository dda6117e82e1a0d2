/* PC sampling. A kernel earns four samples for each period that it spins, at one cycle a ns. */
#include "tests/sim/cupti/parts.h"

#include <cupti_pcsampling.h>
#include <stdio.h>

enum { SAMPLERS = 32, KERNELS = 64, MAX_LISTED = 64, CUBIN_CRC = 0xc0de, INSTRUCTION_SIZE = 16 };
enum { TOTAL, MEMORY, MEMORY_NOT_ISSUED, WAIT, REASONS };

static const char *const reasons[REASONS] = {
    [TOTAL] = "smsp__pcsamp_sample_count",
    [MEMORY] = "smsp__pcsamp_warps_issue_stalled_long_scoreboard",
    [MEMORY_NOT_ISSUED] = "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
    [WAIT] = "smsp__pcsamp_warps_issue_stalled_wait",
};

static struct sampler {
    uint32_t context, period_log2;
    bool chosen[REASONS];
    CUpti_PCSamplingData *configured;
    struct tally {
        const char *kernel;
        uint32_t periods;
    } tallies[KERNELS];
} samplers[SAMPLERS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* From SIM_SAMPLED. */
static struct listed_instruction {
    const char *function, *file;
    uint64_t offset;
    uint32_t line;
} listed[MAX_LISTED];
static size_t listed_count;

__attribute__((constructor)) static void read_listed(void)
{
    static char text[1 << 14];
    const char *list = getenv("SIM_SAMPLED");
    char *rest = text;

    snprintf(text, sizeof text, "%s", list ? list : "");
    while (rest && *rest && listed_count < MAX_LISTED) {
        char *function = strsep(&rest, " "), *offset = strsep(&rest, " ");
        char *file = strsep(&rest, " "), *line = strsep(&rest, "\n");

        if (line)
            listed[listed_count++] = (struct listed_instruction){
                function, file, strtoull(offset, NULL, 0), (uint32_t)strtoul(line, NULL, 10)};
    }
}

CUpti_ModuleResourceData sampling_module(void)
{
    static char bytes[4 << 20];
    static size_t size;
    const char *path = getenv("SIM_CUBIN");
    const char *text = switch_number("SIM_LINE_INFO", 0) ? ".debug_line" : ".text";

    if (!path)
        return (CUpti_ModuleResourceData){1, strlen(text) + 1, text};
    pthread_mutex_lock(&lock);

    FILE *file = size ? NULL : fopen(path, "rb");

    if (file) {
        size = fread(bytes, 1, sizeof bytes, file);
        fclose(file);
    }
    pthread_mutex_unlock(&lock);
    return (CUpti_ModuleResourceData){1, size, bytes};
}

/* Takes the lock. An id of 0 finds a free sampler. */
static struct sampler *enter_id(uint32_t id)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < SAMPLERS; i++)
        if (samplers[i].context == id)
            return &samplers[i];
    return NULL;
}

static uint32_t id_of(CUcontext context)
{
    uint32_t device, id;

    simulated_driver.describe(context, &device, &id);
    return id;
}

static CUptiResult leave(const struct sampler *sampler)
{
    pthread_mutex_unlock(&lock);
    return sampler ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

void sampling_finished(const struct work *work)
{
    struct sampler *sampler = enter_id(work->context);

    for (size_t i = 0; sampler && work->kind == WORK_KERNEL && i < KERNELS; i++) {
        struct tally *tally = &sampler->tallies[i];

        if (!tally->kernel || tally->kernel == work->name) {
            tally->kernel = work->name;
            tally->periods += (uint32_t)(work->ns >> sampler->period_log2);
            break;
        }
    }
    leave(sampler);
}

/* Before CUDA 12.4, the structure ended with its stall reasons. */
static size_t pc_size(void)
{
    return switch_number("SIM_CUPTI_VERSION", CUPTI_API_VERSION) < 22
               ? offsetof(CUpti_PCSamplingPCData, stallReason) + sizeof(void *)
               : sizeof(CUpti_PCSamplingPCData);
}

static void add_pc(const struct sampler *sampler, CUpti_PCSamplingData *data, const char *kernel,
                   uint64_t offset, uint32_t reason, uint32_t samples)
{
    CUpti_PCSamplingPCData *pc = (void *)((char *)data->pPcData + pc_size() * data->totalNumPcs++);

    callbacks_require(pc->size == pc_size(), "PC data is laid out for another version");
    pc->cubinCrc = CUBIN_CRC;
    pc->pcOffset = offset;
    pc->functionName = (char *)kernel;
    pc->stallReasonCount = 0;
    /* As on a GPU, the total and the "not issued" counters count the same samples again. */
    for (uint32_t i = 0; i < REASONS; i++)
        if (sampler->chosen[i] &&
            (i == TOTAL || i == reason || (reason == MEMORY && i == MEMORY_NOT_ISSUED)))
            pc->stallReason[pc->stallReasonCount++] = (CUpti_PCSamplingStallReason){i, samples};
    data->totalSamples += samples;
}

static void hand_over(struct sampler *sampler, CUpti_PCSamplingData *data)
{
    size_t count = listed_count ? listed_count : 2;

    data->totalNumPcs = data->remainingNumPcs = data->totalSamples = 0;
    for (struct tally *tally = sampler->tallies; tally < sampler->tallies + KERNELS; tally++) {
        if (!tally->periods)
            continue;
        if (data->totalNumPcs + count > data->collectNumPcs) {
            data->remainingNumPcs += count;
            continue;
        }
        for (uint32_t i = 0; i < listed_count; i++)
            add_pc(sampler, data, listed[i].function, listed[i].offset, MEMORY,
                   (i + 1) * tally->periods);
        if (!listed_count) {
            add_pc(sampler, data, tally->kernel, 0x40, MEMORY, 3 * tally->periods);
            add_pc(sampler, data, tally->kernel, 0x80, WAIT, tally->periods);
        }
        tally->periods = 0;
    }
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *parameters)
{
    if (switch_refuses("sampling"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;

    struct sampler *sampler = enter_id(0);

    if (sampler)
        *sampler = (struct sampler){id_of(parameters->ctx), .period_log2 = 16};
    callbacks_attach();
    return leave(sampler);
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *parameters)
{
    struct sampler *sampler = enter_id(id_of(parameters->ctx));

    if (sampler && sampler->configured)
        hand_over(sampler, sampler->configured);
    if (sampler)
        *sampler = (struct sampler){0};
    return leave(sampler);
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *parameters)
{
    struct sampler *sampler = enter_id(id_of(parameters->ctx));
    CUpti_PCSamplingData *data = parameters->pcSamplingData;

    data->totalNumPcs = 0;
    if (sampler && !switch_number("SIM_SAMPLES_AT_DISABLE", 0))
        hand_over(sampler, data);
    return leave(sampler);
}

static void configure(struct sampler *sampler, const CUpti_PCSamplingConfigurationInfo *info)
{
    switch (info->attributeType) {
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD:
        sampler->period_log2 = info->attributeData.samplingPeriodData.samplingPeriod;
        break;
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER:
        sampler->configured = info->attributeData.samplingDataBufferData.samplingDataBuffer;
        break;
    case CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON:
        for (size_t i = 0; i < info->attributeData.stallReasonData.stallReasonCount; i++)
            sampler->chosen[info->attributeData.stallReasonData.pStallReasonIndex[i] % REASONS] =
                true;
        break;
    default:
        break;
    }
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *parameters)
{
    struct sampler *sampler = enter_id(id_of(parameters->ctx));

    for (size_t i = 0; sampler && i < parameters->numAttributes; i++)
        configure(sampler, &parameters->pPCSamplingConfigurationInfo[i]);
    return leave(sampler);
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *parameters)
{
    *parameters->numStallReasons = REASONS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *parameters)
{
    for (uint32_t i = 0; i < REASONS && i < parameters->numStallReasons; i++) {
        parameters->stallReasonIndex[i] = i;
        snprintf(parameters->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s", reasons[i]);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *parameters)
{
    parameters->cubinCrc = CUBIN_CRC;
    return CUPTI_SUCCESS;
}

/* Unless it is listed, each instruction has a line of its own. The caller frees the names. */
static atomic_bool has_lost_lines;

static void lose_lines(void)
{
    has_lost_lines = true;
}

/* As in the real one, the first call makes a cache that an exit handler then destroys. */
CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams *parameters)
{
    static atomic_flag has_cache = ATOMIC_FLAG_INIT;

    if (has_lost_lines)
        abort();
    if (!atomic_flag_test_and_set(&has_cache))
        atexit(lose_lines);
    for (const struct listed_instruction *each = listed; each < listed + listed_count; each++) {
        if (each->offset == parameters->pcOffset &&
            strcmp(each->function, parameters->functionName) == 0) {
            parameters->lineNumber = each->line;
            parameters->fileName = strdup(each->file);
            parameters->dirName = NULL;
            return CUPTI_SUCCESS;
        }
    }
    parameters->lineNumber = (uint32_t)(parameters->pcOffset / INSTRUCTION_SIZE);
    parameters->fileName = strdup("kernels.cu");
    parameters->dirName = strdup("/simulated");
    return CUPTI_SUCCESS;
}
