#include "collector/cupti/activity.h"

#include "collector/code/leading_kernels.h"
#include "collector/cupti/graph_launches.h"
#include "collector/cupti/graph_products.h"
#include "collector/cupti/locals.h"
#include "collector/cupti/managed_access.h"
#include "collector/cupti/origins.h"
#include "collector/cupti/overlaps.h"
#include "collector/cupti/parents.h"
#include "collector/recording/bounded.h"
#include "collector/recording/intern.h"
#include "collector/recording/recorder.h"
#include "collector/recording/window.h"
#include "collector/stacks/stack.h"
#include "common/arch/arch.h"

#include <stdio.h>
#include <string.h>

/*
 * CUPTI grows its records at the end. Reading them through CUDA 12.0's layouts therefore suits
 * every library that library.c accepts, whichever headers this was built with.
 */
typedef CUpti_ActivityKernel9 kernel_activity;
typedef CUpti_ActivityMemcpy5 copy_activity;
typedef CUpti_ActivityMemcpyPtoP4 peer_activity;
typedef CUpti_ActivityMemset4 memset_activity;
typedef CUpti_ActivityGraphTrace graph_activity;
typedef CUpti_ActivityUnifiedMemoryCounter2 uvm_activity;
typedef CUpti_ActivityOverhead overhead_activity;
typedef CUpti_ActivityJit jit_activity;

#define SAME_PLACE(old, new, field)                                                                \
    _Static_assert(offsetof(old, field) == offsetof(new, field), #new " has moved " #field)
#if CUPTI_API_VERSION >= 26
SAME_PLACE(copy_activity, CUpti_ActivityMemcpy6, graphId);
SAME_PLACE(uvm_activity, CUpti_ActivityUnifiedMemoryCounter3, flags);
SAME_PLACE(overhead_activity, CUpti_ActivityOverhead3, end);
SAME_PLACE(graph_activity, CUpti_ActivityGraphTrace2, streamId);
SAME_PLACE(jit_activity, CUpti_ActivityJit2, correlationId);
#endif
#if CUPTI_API_VERSION >= 130000
SAME_PLACE(kernel_activity, CUpti_ActivityKernel10, name);
SAME_PLACE(kernel_activity, CUpti_ActivityKernel10, graphId);
#endif
#if CUPTI_API_VERSION >= 130101
SAME_PLACE(kernel_activity, CUpti_ActivityKernel11, name);
SAME_PLACE(kernel_activity, CUpti_ActivityKernel11, graphId);
#endif

/* Overhead kinds by value, since older headers lack the later ones. */
enum {
    OVERHEAD_INSTRUMENTATION = 2 << 16,
    OVERHEAD_RESOURCE = 3 << 16,
    OVERHEAD_MODULE_LOADING = 4 << 16,
    OVERHEAD_FUNCTION_LOADING = 5 << 16,
    OVERHEAD_UVM_INIT = 8 << 16,
};

/* What kernels, copies, memsets and graphs have in common. */
struct activity_work {
    uint64_t start, end;
    uint32_t device, context, stream, correlation, graph;
};

#define WORK(type, activity)                                                                       \
    ((struct activity_work){                                                                       \
        ((const type *)(activity))->start, ((const type *)(activity))->end,                        \
        ((const type *)(activity))->deviceId, ((const type *)(activity))->contextId,               \
        ((const type *)(activity))->streamId, ((const type *)(activity))->correlationId,           \
        ((const type *)(activity))->graphId})

struct placed_work {
    uint64_t time, duration, queue, lead;
    struct origin origin;
};

/* The middle of the work is furthest from the launches around it, should the clocks differ. */
static bool find_origin(const struct activity_work *work, struct placed_work *at, bool timed)
{
    if (work->correlation || !work->graph)
        return origins_find(work->correlation, &at->origin);
    return timed && graph_launches_find(work->graph, at->time + at->duration / 2, &at->origin);
}

uint64_t activity_clock_offset(void)
{
    uint64_t best_gap = UINT64_MAX, offset = 0;

    /* The tightest of a few tries, in case the thread is descheduled between the readings. */
    for (int try = 0; try < 3; try++) {
        uint64_t theirs = 0, before = recorder_now();

        cupti.GetTimestamp(&theirs);

        uint64_t gap = recorder_now() - before;

        if (gap < best_gap) {
            best_gap = gap;
            offset = before + gap / 2 - theirs;
        }
    }
    return offset;
}

static bool work_of(const CUpti_Activity *activity, struct activity_work *work)
{
    const void *any = activity;

    switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *work = WORK(kernel_activity, any);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *work = WORK(copy_activity, any);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *work = WORK(peer_activity, any);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *work = WORK(memset_activity, any);
        return true;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        *work = WORK(graph_activity, any);
        return true;
    default:
        return false;
    }
}

static bool is_timed(uint64_t start, uint64_t end, uint64_t offset)
{
    return start && end >= start && (int64_t)(start + offset) >= 0;
}

bool activity_is_finished_work(const CUpti_Activity *activity, uint64_t offset)
{
    struct activity_work work;
    struct origin origin;

    return work_of(activity, &work) && is_timed(work.start, work.end, offset) &&
           work.end + offset < recorder_now() + NS_PER_S && work.device < TRACE_MAX_DEVICES &&
           origins_find(work.correlation, &origin) && origin.time < work.start + offset + NS_PER_MS;
}

/* Returns false for work that is not to be recorded. */
static bool place(const struct activity_work *work, uint64_t offset, struct placed_work *out)
{
    bool timed = is_timed(work->start, work->end, offset);

    *out = (struct placed_work){.time = work->start + offset, .duration = work->end - work->start};
    if (find_origin(work, out, timed))
        out->lead = since(out->origin.time, out->time) | 1;
    else
        out->origin.is_hidden = !window_is_open(timed ? out->time : recorder_now());
    if (out->origin.is_hidden)
        return false;
    if (!timed || work->device >= TRACE_MAX_DEVICES) {
        /* An unfinished launch shows as the gap between launches and records. */
        if (!out->origin.name)
            recorder_progress()->lost[LOSS_GPU]++;
        return false;
    }
    origins_settle(work->correlation);
    out->queue =
        bounded_queue(&(struct record){RECORD_QUEUE, .queue = {.device = work->device,
                                                               .context = work->context,
                                                               .stream = work->stream,
                                                               .thread = out->origin.thread}});
    return true;
}

static uint32_t intern_shape(const kernel_activity *kernel, uint32_t label)
{
    return bounded_shape(&(struct record){
        RECORD_SHAPE,
        .shape = {
            .name = intern_string(kernel->name),
            .label = label,
            .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
            .block = {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
            .static_shared = (uint32_t)kernel->staticSharedMemory,
            .dynamic_shared = (uint32_t)kernel->dynamicSharedMemory,
            .registers = kernel->registersPerThread,
            .local_bytes = kernel->localMemoryPerThread
                               ? kernel->localMemoryPerThread
                               : locals_of(kernel->name, kernel->registersPerThread),
            .carveout = kernel->isSharedMemoryCarveoutRequested ? kernel->sharedMemoryExecuted : 0,
        }});
}

static uint64_t flags_of(const struct origin *origin)
{
    return (origin->is_on_legacy_stream ? WORK_ON_LEGACY_STREAM : 0U) |
           (origin->product & PRODUCT_IS_NEW ? WORK_OPENS_PRODUCT : 0U);
}

static void write_kernel(const struct activity_work *work, const struct placed_work *at,
                         uint32_t shape, uint64_t flags)
{
    bool is_likely = at->origin.is_stack_likely;

    recorder_write(
        &(struct record){RECORD_KERNEL, .kernel = {.time = at->time,
                                                   .duration = at->duration,
                                                   .shape = shape,
                                                   .queue = at->queue,
                                                   .correlation = work->correlation,
                                                   .lead = at->lead,
                                                   .scope = at->origin.scope,
                                                   .stack = is_likely ? 0 : at->origin.stack,
                                                   .flags = flags | flags_of(&at->origin),
                                                   .likely_stack = is_likely ? at->origin.stack : 0,
                                                   .product = product_id(at->origin.product),
                                                   .exchange = exchange_id(at->origin.product)}});
}

static enum direction direction_of(uint8_t kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return COPY_HTOD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return COPY_DTOH;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return COPY_HTOH;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return COPY_PEER;
    default:
        return COPY_DTOD;
    }
}

static bool has_side(const copy_activity *copy, CUpti_ActivityMemoryKind kind)
{
    return copy->srcKind == kind || copy->dstKind == kind;
}

static enum host_memory host_side(const copy_activity *copy)
{
    if (has_side(copy, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE))
        return HOST_PAGEABLE;
    if (has_side(copy, CUPTI_ACTIVITY_MEMORY_KIND_PINNED))
        return HOST_PINNED;
    return has_side(copy, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED) ? HOST_MANAGED : HOST_NONE;
}

/* From CUDA 12.8 one record can stand for a batch of copies. The count follows the old layout. */
static uint64_t batch_size(const copy_activity *copy)
{
    enum { FIRST_VERSION = 26, COUNT_OFFSET = 88 };
#if CUPTI_API_VERSION >= 26
    _Static_assert(offsetof(CUpti_ActivityMemcpy6, copyCount) == COUNT_OFFSET, "see above");
#endif
    const uint64_t *words = (const void *)copy;
    uint64_t count = cupti.version >= FIRST_VERSION ? words[COUNT_OFFSET / sizeof *words] : 0;

    return count > 1 ? count : 0;
}

static void write_copy(const CUpti_Activity *activity, const struct activity_work *work,
                       const struct placed_work *at)
{
    const copy_activity *plain = (const void *)activity;
    const peer_activity *peer = (const void *)activity;
    const memset_activity *set = (const void *)activity;
    struct record record = {RECORD_COPY, .copy = {.time = at->time,
                                                  .duration = at->duration,
                                                  .queue = at->queue,
                                                  .correlation = work->correlation,
                                                  .lead = at->lead,
                                                  .stack = at->origin.stack,
                                                  .scope = at->origin.scope}};
    struct record_copy *copy = &record.copy;

    if (activity->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        copy->bytes = set->bytes;
        copy->direction = COPY_SET;
        copy->flags = set->graphId ? WORK_IN_GRAPH : 0;
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        copy->bytes = peer->bytes;
        copy->direction = COPY_PEER;
        copy->flags = peer->graphId ? WORK_IN_GRAPH : 0;
        copy->source_device = peer->srcDeviceId;
        copy->target_device = peer->dstDeviceId;
    } else {
        copy->bytes = plain->bytes;
        copy->direction = direction_of(plain->copyKind);
        copy->flags = plain->graphId ? WORK_IN_GRAPH : 0;
        copy->host = host_side(plain);
        copy->count = batch_size(plain);
    }
    copy->flags |= flags_of(&at->origin);
    recorder_write(&record);
}

static void convert_work(const CUpti_Activity *activity, struct activity_work *work,
                         uint64_t offset)
{
    const kernel_activity *kernel = (const void *)activity;
    struct placed_work at;

    if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
        is_timed(work->start, work->end, offset))
        work->start = overlaps_own_start(work->context, work->stream, work->start, work->end);
    if (!place(work, offset, &at))
        return;
    if (activity->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        uint32_t shape = intern_shape(kernel, at.origin.label);

        if (kernel->graphId)
            at.origin.product =
                graph_products_find(kernel->graphId, kernel->graphNodeId, at.origin.time);
        write_kernel(work, &at, shape,
                     (kernel->graphId ? WORK_IN_GRAPH : 0) |
                         (parents_include(kernel->name) ? WORK_HAS_CHILDREN : 0));
        leading_kernels_describe(shape, kernel->name, kernel->registersPerThread);
        leading_kernels_count(shape, at.duration);
    } else if (activity->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
        const graph_activity *graph = (const void *)activity;
        char name[32];

        snprintf(name, sizeof name, "[graph %u]", graph->graphId);
        write_kernel(
            work, &at,
            intern_record(&(struct record){RECORD_SHAPE, .shape.name = bounded_name(name)}),
            WORK_IN_GRAPH | WORK_WHOLE_GRAPH | (parents_exist() ? WORK_HAS_CHILDREN : 0));
    } else {
        write_copy(activity, work, &at);
    }
}

/*
 * The C library picks among unnamed versions of these at load time, so only this process can
 * tell them by address. The versions next to the chosen one never run.
 */
static const char *string_function_at(uintptr_t address)
{
    const struct {
        const char *name;
        uintptr_t start, size;
    } functions[] = {{"memset", (uintptr_t)memset, ARCH_MEMSET_SIZE},
                     {"memcpy", (uintptr_t)memmove, ARCH_MEMMOVE_SIZE},
                     {"memcmp", (uintptr_t)memcmp, ARCH_MEMCMP_SIZE}};

    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (address - (functions[i].start - ARCH_STRING_CODE_BEFORE) <
            ARCH_STRING_CODE_BEFORE + functions[i].size)
            return functions[i].name;
    return NULL;
}

static void convert_uvm(const uvm_activity *counter, uint64_t offset)
{
    struct record record = {RECORD_UVM, .uvm = {.time = counter->start + offset,
                                                .duration = since(counter->start, counter->end),
                                                .address = counter->address,
                                                .value = counter->value}};
    struct record_uvm *uvm = &record.uvm;

    switch (counter->counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        uvm->kind = UVM_HTOD;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        uvm->kind = UVM_DTOH;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        uvm->kind = UVM_DTOD;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
        /* Whatever its name says, this counter's value is the faulting instruction. */
        uvm->kind = UVM_CPU_FAULT;
        uvm->stack = stack_of_address(counter->value);
        uvm->function = intern_string(string_function_at(counter->value));
        uvm->value = 1;
        uvm->duration = 0;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
        uvm->kind = UVM_GPU_FAULT;
        uvm->source = counter->srcId;
        break;
    default:
        return;
    }

    bool is_migration = uvm->kind <= UVM_DTOD;

    if (!is_timed(counter->start, counter->start, offset)) {
        recorder_progress()->lost[LOSS_UVM]++;
        managed_access_distrust();
        return;
    }
    if (is_migration) {
        uvm->cause = counter->flags < UVM_CAUSES ? counter->flags : CAUSE_UNKNOWN;
        uvm->source = uvm->kind == UVM_HTOD ? 0 : counter->srcId;
        uvm->target = uvm->kind == UVM_DTOH ? 0 : counter->dstId;
    }
    managed_access_observe(uvm->kind != UVM_GPU_FAULT, uvm->address, is_migration ? uvm->value : 1,
                           uvm->time);
    recorder_write(&record);
}

static void write_span(struct record_span span, uint64_t start, uint64_t end, uint64_t offset,
                       uint32_t correlation)
{
    struct origin origin = {0};

    if (!is_timed(start, end, offset))
        return;
    origins_find(correlation, &origin);
    span.time = start + offset;
    span.duration = end - start;
    span.stack = origin.stack;
    if (span.flags & SPAN_LAZY)
        span.name = origin.name;
    recorder_write(&(struct record){RECORD_SPAN, .span = span});
}

/* Libraries that report loads are new enough to put the call's id after the old layout. */
static uint32_t overhead_correlation(const overhead_activity *overhead)
{
    enum { FIRST_VERSION = 22 };
#if CUPTI_API_VERSION >= 22
    _Static_assert(offsetof(CUpti_ActivityOverhead3, correlationId) == sizeof *overhead,
                   "see above");
#endif
    return cupti.version >= FIRST_VERSION ? *(const uint32_t *)(const void *)(overhead + 1) : 0;
}

static void convert_overhead(const overhead_activity *overhead, uint64_t offset)
{
    switch ((int)overhead->overheadKind) {
    case OVERHEAD_INSTRUMENTATION:
    case OVERHEAD_RESOURCE:
    case OVERHEAD_UVM_INIT:
        write_span((struct record_span){.kind = SPAN_OWN, .name = intern_string("CUPTI set-up")},
                   overhead->start, overhead->end, offset, 0);
        break;
    case OVERHEAD_MODULE_LOADING:
    case OVERHEAD_FUNCTION_LOADING:
        write_span((struct record_span){.kind = SPAN_LOAD, .flags = SPAN_LAZY}, overhead->start,
                   overhead->end, offset, overhead_correlation(overhead));
        break;
    default:
        break;
    }
}

void activity_convert(const CUpti_Activity *activity, uint64_t offset)
{
    const jit_activity *jit = (const void *)activity;
    struct activity_work work;

    if (work_of(activity, &work))
        convert_work(activity, &work, offset);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        convert_uvm((const void *)activity, offset);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_OVERHEAD)
        convert_overhead((const void *)activity, offset);
    else if (activity->kind == CUPTI_ACTIVITY_KIND_JIT &&
             jit->jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_COMPILE)
        write_span((struct record_span){.kind = SPAN_JIT, .name = intern_string("PTX")}, jit->start,
                   jit->end, offset, jit->correlationId);
}
