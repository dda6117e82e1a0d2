/* Turns the driver's work into activity records, in the layouts of the headers' version. */
#include "tests/sim/cupti/parts.h"

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif
#if CUPTI_API_VERSION >= 26
typedef CUpti_ActivityMemcpy6 copy_record;
typedef CUpti_ActivityUnifiedMemoryCounter3 paging_record;
typedef CUpti_ActivityGraphTrace2 graph_record;
#else
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityUnifiedMemoryCounter2 paging_record;
typedef CUpti_ActivityGraphTrace graph_record;
#endif

#define KIND(name) CUPTI_ACTIVITY_KIND_##name
#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name
#define PLACE(work)                                                                                \
    .start = (work)->start, .end = (work)->end, .deviceId = (work)->device,                        \
    .contextId = (work)->context, .streamId = (work)->stream_id,                                   \
    .correlationId = (work)->correlation, .graphId = (work)->graph

enum { REGISTERS = 16 };

static atomic_bool enabled[KIND(COUNT)], counted[COUNTER(COUNT)];

size_t activity_size(CUpti_ActivityKind kind)
{
    static const size_t sizes[KIND(COUNT)] = {
        [KIND(CONCURRENT_KERNEL)] = sizeof(kernel_record),
        [KIND(MEMCPY)] = sizeof(copy_record),
        [KIND(MEMCPY2)] = sizeof(CUpti_ActivityMemcpyPtoP4),
        [KIND(MEMSET)] = sizeof(CUpti_ActivityMemset4),
        [KIND(GRAPH_TRACE)] = sizeof(graph_record),
        [KIND(UNIFIED_MEMORY_COUNTER)] = sizeof(paging_record),
    };

    return kind < KIND(COUNT) ? sizes[kind] : 0;
}

static CUpti_ActivityKind kind_of(const struct work *work)
{
    switch (work->kind) {
    case WORK_KERNEL:
        return KIND(CONCURRENT_KERNEL);
    case WORK_COPY:
        return work->source.memory == DEVICE && work->target.memory == DEVICE &&
                       work->source.device != work->target.device
                   ? KIND(MEMCPY2)
                   : KIND(MEMCPY);
    case WORK_FILL:
        return KIND(MEMSET);
    case WORK_GRAPH_END:
        return KIND(GRAPH_TRACE);
    default:
        return KIND(INVALID);
    }
}

static copy_record describe_copy(const struct work *work)
{
    static const uint8_t memories[] = {
        [PAGEABLE] = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
        [PINNED] = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
        [DEVICE] = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
        [MANAGED] = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED,
    };
    static const uint8_t directions[2][2] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD},
    };
    copy_record record = {KIND(MEMCPY),
                          directions[work->source.memory >= DEVICE][work->target.memory >= DEVICE],
                          memories[work->source.memory],
                          memories[work->target.memory],
                          .bytes = work->bytes,
                          PLACE(work)};

#if CUPTI_API_VERSION >= 26
    record.copyCount = 1;
#endif
    return record;
}

static kernel_record describe_kernel(const struct work *work)
{
    kernel_record record = {KIND(CONCURRENT_KERNEL),
                            PLACE(work),
                            .registersPerThread =
                                (uint16_t)switch_number("SIM_REGISTERS", REGISTERS),
                            .gridX = (int32_t)work->grid[0],
                            .gridY = (int32_t)work->grid[1],
                            .gridZ = (int32_t)work->grid[2],
                            .blockX = (int32_t)work->block[0],
                            .blockY = (int32_t)work->block[1],
                            .blockZ = (int32_t)work->block[2],
                            .dynamicSharedMemory = (int32_t)work->shared,
                            .graphNodeId = work->node,
                            .name = work->name};

    return record;
}

union work_record {
    kernel_record kernel;
    copy_record copy;
    CUpti_ActivityMemcpyPtoP4 peer;
    CUpti_ActivityMemset4 set;
    graph_record graph;
};

static void describe(const struct work *work, union work_record *record)
{
    CUpti_ActivityKind kind = kind_of(work);

    if (kind == KIND(CONCURRENT_KERNEL))
        record->kernel = describe_kernel(work);
    else if (kind == KIND(MEMCPY))
        record->copy = describe_copy(work);
    else if (kind == KIND(MEMCPY2))
        record->peer = (CUpti_ActivityMemcpyPtoP4){kind,
                                                   CUPTI_ACTIVITY_MEMCPY_KIND_PTOP,
                                                   .bytes = work->bytes,
                                                   .srcDeviceId = (uint32_t)work->source.device,
                                                   .dstDeviceId = (uint32_t)work->target.device,
                                                   PLACE(work)};
    else if (kind == KIND(MEMSET))
        record->set = (CUpti_ActivityMemset4){kind, work->value, work->bytes, PLACE(work)};
    else
        record->graph = (graph_record){kind, PLACE(work)};
}

uint64_t activity_queued(const struct work *work)
{
    CUpti_ActivityKind kind = kind_of(work);
    bool is_replaced = work->graph && enabled[KIND(GRAPH_TRACE)] && kind != KIND(GRAPH_TRACE);
    union work_record record;

    if (!enabled[kind] || is_replaced)
        return 0;
    describe(work, &record);
    return buffers_reserve(true, &record, activity_size(kind));
}

void activity_finished(const struct work *work)
{
    union work_record record;

    describe(work, &record);
    buffers_fill(work->ticket, &record);
}

void activity_paged(const struct paging *paging)
{
    paging_record record = {KIND(UNIFIED_MEMORY_COUNTER),
                            .value = paging->value,
                            .start = paging->start,
                            .end = paging->end,
                            .address = paging->address,
                            .srcId = paging->from == HOST ? 0 : (uint32_t)paging->from,
                            .dstId = paging->to == HOST ? 0 : (uint32_t)paging->to};

    if (paging->kind == PAGING_HOST_FAULT) {
        record.counterKind = COUNTER(CPU_PAGE_FAULT_COUNT);
        record.end = 0;
    } else if (paging->kind == PAGING_GPU_FAULT) {
        record.counterKind = COUNTER(GPU_PAGE_FAULT);
    } else {
        record.counterKind = paging->from == HOST ? COUNTER(BYTES_TRANSFER_HTOD)
                             : paging->to == HOST ? COUNTER(BYTES_TRANSFER_DTOH)
                                                  : COUNTER(BYTES_TRANSFER_DTOD);
        record.flags = paging->kind == PAGING_PREFETCH
                           ? CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER
                           : CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE;
    }
    if (enabled[record.kind] && counted[record.counterKind])
        buffers_fill(buffers_reserve(false, &record, sizeof record), &record);
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (kind == KIND(INVALID) || kind >= KIND(COUNT))
        return CUPTI_ERROR_INVALID_KIND;
    if ((kind == KIND(CONCURRENT_KERNEL) && switch_refuses("kernels")) ||
        (kind == KIND(GRAPH_TRACE) && switch_refuses("graphs")))
        return CUPTI_ERROR_NOT_COMPATIBLE;
    enabled[kind] = true;
    callbacks_attach();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (kind >= KIND(COUNT))
        return CUPTI_ERROR_INVALID_KIND;
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count)
{
    if (switch_refuses("uvm"))
        return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
    for (uint32_t i = 0; i < count; i++) {
        if (config[i].kind >= COUNTER(COUNT))
            return CUPTI_ERROR_INVALID_PARAMETER;
        counted[config[i].kind] = config[i].enable;
    }
    return CUPTI_SUCCESS;
}
