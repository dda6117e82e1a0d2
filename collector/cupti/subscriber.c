#include "collector/cupti/subscriber.h"

#include "collector/annotations/ranges.h"
#include "collector/code/cubins.h"
#include "collector/cupti/buffers.h"
#include "collector/cupti/graph_products.h"
#include "collector/cupti/locals.h"
#include "collector/cupti/managed_access.h"
#include "collector/cupti/origins.h"
#include "collector/cupti/parents.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/window.h"
#include "collector/stacks/python.h"
#include "common/util/heat.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CALLBACK_ID = 1200, MAX_KINDS = 8 };

/* A launch without a record for this long is taken to be running. */
#define UNFINISHED_AFTER_NS (250 * NS_PER_MS)

static CUpti_SubscriberHandle subscriber;
static CUpti_ActivityKind enabled[MAX_KINDS];
static size_t enabled_count;
static bool has_traced, has_forced;
static atomic_bool is_running, program_uses_cupti;
HOT_DATA static atomic_bool is_tracing, wants_events;
static uint64_t last_flush;
static _Atomic resource_listener listener;

/* NVIDIA's libraries reach some entry points by routes that have no hook. */
COLD static void note_unhooked(const CUpti_CallbackData *call)
{
    struct origin origin = {
        .time = recorder_now(), .scope = ranges_current_scope(), .thread = thread_id()};

    origin.is_hidden = !window_is_open(origin.time);
    if (strncmp(call->functionName, "cuLaunch", strlen("cuLaunch")) == 0)
        origin.product = thread_take_product();
    origins_store(call->correlationId, &origin);
}

static void note_origin(const CUpti_CallbackData *call)
{
    struct thread_state *thread = &this_thread;

    thread->correlation = call->correlationId;
    if (!thread->has_origin) {
        note_unhooked(call);
        return;
    }
    if (thread->function && !thread->origin.is_hidden && !thread->origin.name)
        thread->origin.name = origins_kernel_name(thread->function, call->symbolName);
    origins_store(call->correlationId, &thread->origin);
}

COLD static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    const CUpti_ModuleResourceData *module = resource->resourceDescriptor;

    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        parents_find_in(module->pCubin, module->cubinSize);
        locals_find_in(module->pCubin, module->cubinSize);
        cubins_keep(module->pCubin, module->cubinSize);
    }
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        graph_products_on_node(id, resource->resourceDescriptor);
    else if (listener)
        listener(id, resource);
}

HOT static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                     const void *data)
{
    const CUpti_CallbackData *call = data;

    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && call->callbackSite == CUPTI_API_ENTER)
        note_origin(call);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && recorder_is_open())
        on_resource(id, data);
}

/* By name, so that entry points newer than our headers are covered too. */
static void enable_callbacks(void)
{
    static const char *const prefixes[] = {"cuLaunchKernel", "cuLaunchCooperative", "cuGraphLaunch",
                                           "cuMemcpy", "cuMemset"};

    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        const char *name = NULL;

        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
            if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
                cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
}

static CUptiResult enable(CUpti_ActivityKind kind)
{
    CUptiResult result = cupti.ActivityEnable(kind);

    if (result == CUPTI_SUCCESS)
        enabled[enabled_count++] = kind;
    return result;
}

static void enable_uvm(void)
{
    static const CUpti_ActivityUnifiedMemoryCounterKind kinds[] = {
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
        CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD,
    };
    CUpti_ActivityUnifiedMemoryCounterConfig config[sizeof kinds / sizeof *kinds];
    uint32_t count = sizeof kinds / sizeof *kinds;

    _Static_assert(sizeof *config == 16, "a change of this size must follow cupti.version");
    for (size_t i = 0; i < count; i++)
        config[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, kinds[i], 0, 1};

    CUptiResult result = cupti.ActivityConfigureUnifiedMemoryCounter(config, count);

    /* The last counter needs GPUs that can reach each other. */
    if (result != CUPTI_SUCCESS)
        result = cupti.ActivityConfigureUnifiedMemoryCounter(config, count - 1);
    if (result == CUPTI_SUCCESS)
        result = enable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    if (result == CUPTI_SUCCESS)
        recorder_progress()->measured |= MEASURED_UVM;
    else
        note_write(NOTE_NO_UVM, "CUPTI refused unified-memory counters (%s)",
                   cupti_error_name(result));
}

static void enable_work(void)
{
    CUptiResult result = enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);

    if (result == CUPTI_SUCCESS)
        result = enable(CUPTI_ACTIVITY_KIND_MEMCPY);
    if (result == CUPTI_SUCCESS)
        result = enable(CUPTI_ACTIVITY_KIND_MEMSET);
    if (result != CUPTI_SUCCESS) {
        note_write(NOTE_NO_GPU_ACTIVITY, "CUPTI refused to trace kernels and copies (%s)",
                   cupti_error_name(result));
        while (enabled_count &&
               enabled[enabled_count - 1] != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
            cupti.ActivityDisable(enabled[--enabled_count]);
        return;
    }
    enable(CUPTI_ACTIVITY_KIND_MEMCPY2);
    enable(CUPTI_ACTIVITY_KIND_OVERHEAD);
    enable(CUPTI_ACTIVITY_KIND_JIT);
    if (process.settings.whole_graphs && enable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) != CUPTI_SUCCESS)
        note_write(NOTE_OTHER, "CUPTI cannot time whole graphs here, so their nodes are timed");
    enable_callbacks();
    cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_MODULE_LOADED);
    cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
    recorder_progress()->measured |= MEASURED_GPU;
    is_tracing = has_traced = true;
}

static void leave_work_to_events(void)
{
    if (process.settings.level < 2)
        return;
    recorder_progress()->measured |= MEASURED_GPU | MEASURED_BY_EVENTS;
    wants_events = true;
}

static bool attach(int driver_version, char *why, size_t size)
{
    const char *injected = getenv("CUDA_INJECTION64_PATH");

    if (program_uses_cupti || (injected && *injected)) {
        snprintf(why, size, "%s has been using CUPTI from the start, and it serves one user",
                 program_uses_cupti ? "the program" : "another tool (CUDA_INJECTION64_PATH)");
        return false;
    }
    if (!cupti_load(driver_version, why, size))
        return false;

    CUptiResult result = cupti.Subscribe(&subscriber, on_callback, NULL);

    if (result == CUPTI_SUCCESS) {
        cupti_begin_sharing();
        result = buffers_register();
        if (result != CUPTI_SUCCESS)
            cupti.Unsubscribe(subscriber);
    }
    snprintf(why, size, "CUPTI refused (%s)", cupti_error_name(result));
    return result == CUPTI_SUCCESS;
}

bool subscriber_start(int driver_version)
{
    char why[400];

    /* Merely attached, CUPTI adds about half as much to a launch as the hooks do. */
    if (process.settings.light && process.settings.level < 3) {
        leave_work_to_events();
        return false;
    }
    is_running = attach(driver_version, why, sizeof why);
    if (!is_running) {
        note_write(NOTE_NO_GPU_ACTIVITY, "%s", why);
    } else {
        enable_uvm();
        if (process.settings.level >= 2 && !process.settings.light)
            enable_work();
    }
    if (!is_tracing)
        leave_work_to_events();
    return true;
}

void subscriber_start_late(int driver_version, bool is_capturing)
{
    char why[400];

    /* Frameworks bring profilers of their own, and may load them when cuprof cannot detach. */
    if (python_is_present()) {
        note_write(NOTE_NO_UVM, "in Python, --light leaves CUPTI to the program");
    } else if (is_capturing) {
        note_write(NOTE_NO_UVM, "--light would have had to start CUPTI during a stream capture");
    } else if (!attach(driver_version, why, sizeof why)) {
        note_write(NOTE_NO_UVM, "%s", why);
    } else {
        enable_uvm();
        is_running = true;
    }
}

bool subscriber_is_attached(void)
{
    return is_running;
}

void subscriber_listen(resource_listener to_call)
{
    static const CUpti_CallbackId ids[] = {CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
                                           CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                           CUPTI_CBID_RESOURCE_MODULE_LOADED};

    listener = to_call;
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++)
        cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, ids[i]);
}

bool subscriber_wants_events(void)
{
    return atomic_load_explicit(&wants_events, memory_order_relaxed);
}

bool subscriber_is_tracing(void)
{
    return atomic_load_explicit(&is_tracing, memory_order_relaxed);
}

/* Returns whether there is such a launch. One whose record was given up stays the one named. */
static bool publish_unfinished(uint64_t launched_before)
{
    struct trace_progress *progress = recorder_progress();
    struct origin origin;

    if (!has_traced)
        return false;
    if (!origins_oldest_unsettled(&origin) || origin.time > launched_before)
        origin = (struct origin){0};
    if (has_forced)
        return origin.name != 0;
    progress->unfinished_ns = origin.time;
    progress->unfinished_name = origin.name;
    return origin.name != 0;
}

/*
 * CUPTI gives nothing that a thread launched after a kernel that is still running. Forcing it to
 * costs that kernel its record, so it is done only when far more would otherwise be at stake.
 */
static void release_backlog(uint64_t launched_before)
{
    if (!origins_are_backed_up(launched_before))
        return;
    cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    /* If that brought nothing, the cause was another, and the report shows the silence. */
    if (has_forced || origins_are_backed_up(launched_before))
        return;
    note_write(NOTE_OTHER, "a long kernel held back the records of many later ones; they were "
                           "fetched, at the cost of the work still running then");
    has_forced = true;
}

static atomic_bool must_force;

void subscriber_force_next_flush(void)
{
    must_force = true;
}

void subscriber_flush(void)
{
    uint64_t now = recorder_now(), overdue = since(UNFINISHED_AFTER_NS, now);

    if (!is_running)
        return;
    if (atomic_exchange(&must_force, false)) {
        cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        last_flush = overdue = now;
    }
    cupti.ActivityFlushAll(0);
    buffers_rescue(last_flush);
    managed_access_settle(last_flush);
    if (publish_unfinished(overdue))
        release_backlog(overdue);
    if (is_tracing)
        origins_prepare();
    last_flush = now;
}

static void flush_for_good(void)
{
    is_running = false;
    managed_access_distrust();
    cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    buffers_rescue(UINT64_MAX);
    publish_unfinished(UINT64_MAX);
}

void subscriber_stop(void)
{
    is_tracing = false;
    if (is_running)
        flush_for_good();
}

bool subscriber_yield(void)
{
    return !atomic_exchange(&program_uses_cupti, true);
}

void subscriber_step_aside(void)
{
    if (!is_running)
        return;
    leave_work_to_events();
    is_tracing = false;
    note_write(NOTE_STEPPED_ASIDE, "the program began to use CUPTI, which serves one user");
    while (enabled_count)
        cupti.ActivityDisable(enabled[--enabled_count]);
    flush_for_good();
    buffers_withdraw();
    cupti.Unsubscribe(subscriber);
}
