#include "preload/hooks/graph_memory.h"

#include "collector/annotations/ranges.h"
#include "collector/cupti/graph_products.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/stack.h"
#include "common/util/address_tree.h"
#include "common/util/lock.h"
#include "preload/deep/uses.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/hooks/allocations.h"
#include "preload/hooks/conditional_nodes.h"
#include "preload/hooks/hooks.h"

#include <stdlib.h>
#include <utlist.h>

struct memory_node {
    struct memory_node *prev, *next;
    uint64_t address, bytes, device;
    uint32_t stack;
    enum memory_kind memory;
    bool is_free;
    bool outlives_launch; /* no node of the same graph frees it */
};

/* The nodes of a capture, a graph or an executable, in the order in which they were added. */
struct memory_plan {
    struct address_range key; /* a range of one */
    struct memory_node *nodes;
    bool frees_on_launch, was_launched;
};

static struct lock lock;
static struct address_tree captures, graphs, executables;
static atomic_bool has_nodes;

static void count_loss(void)
{
    recorder_progress()->lost[LOSS_MEMORY]++;
}

/* Most programs have no such node, and never get as far as the lock. */
static bool take_lock(void)
{
    if (!has_nodes)
        return false;
    if (lock_take(&lock))
        return true;
    count_loss();
    return false;
}

static struct memory_plan *find(struct address_tree *tree, uint64_t key)
{
    if (!take_lock())
        return NULL;

    struct memory_plan *plan = address_tree_find(tree, key, 1);

    lock_release(&lock);
    return plan;
}

static struct memory_node *take_nodes(struct address_tree *tree, uint64_t key)
{
    if (!take_lock())
        return NULL;

    struct memory_plan *plan = (struct memory_plan *)address_tree_cut(tree, key, 1);
    struct memory_node *nodes = plan ? plan->nodes : NULL;

    lock_release(&lock);
    free(plan);
    return nodes;
}

static void free_nodes(struct memory_node *nodes)
{
    for (struct memory_node *next; nodes; nodes = next) {
        next = nodes->next;
        free(nodes);
    }
}

static void append(struct address_tree *tree, uint64_t key, struct memory_node *nodes)
{
    if (!nodes)
        return;
    has_nodes = true;

    struct memory_plan *spare = calloc(1, sizeof *spare);

    if (!spare || !lock_take(&lock)) {
        count_loss();
        free_nodes(nodes);
        free(spare);
        return;
    }

    struct memory_plan *plan = address_tree_find(tree, key, 1);

    if (!plan) {
        plan = spare;
        spare = NULL;
        plan->key = (struct address_range){.start = key, .size = 1};
        address_tree_insert(tree, &plan->key);
    }
    DL_CONCAT(plan->nodes, nodes);
    lock_release(&lock);
    free(spare);
}

static void add_copy(struct memory_node **nodes, const struct memory_node *node)
{
    struct memory_node *copy = malloc(sizeof *copy);

    if (!copy) {
        count_loss();
        return;
    }
    *copy = *node;
    DL_APPEND(*nodes, copy);
}

static void add_node(struct address_tree *tree, uint64_t key, struct memory_node node)
{
    struct memory_node *nodes = NULL;

    add_copy(&nodes, &node);
    append(tree, key, nodes);
}

static struct memory_node alloc_node(const CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    const CUmemLocation *location = &parameters->poolProps.location;
    bool is_on_device = location->type == CU_MEM_LOCATION_TYPE_DEVICE;

    return (struct memory_node){
        .address = parameters->dptr,
        .bytes = parameters->bytesize,
        .device =
            is_on_device && (unsigned)location->id < TRACE_MAX_DEVICES ? (unsigned)location->id : 0,
        .stack = stack_capture(),
        .memory = parameters->poolProps.allocType > CU_MEM_ALLOCATION_TYPE_PINNED ? MEMORY_MANAGED
                  : is_on_device                                                  ? MEMORY_DEVICE
                                                                                  : MEMORY_PINNED};
}

static struct memory_node free_node(CUdeviceptr address)
{
    return (struct memory_node){.address = address, .is_free = true};
}

/* `last` gets the node that the stream's next work would follow, if there is just one. */
static struct ending_capture ask_capture(CUstream stream, CUgraphNode *last)
{
    CUstreamCaptureStatus status;
    const CUgraphNode *ends = NULL;
    cuuint64_t id = 0;
    CUgraph graph = NULL;
    size_t count = 0;

    if (!driver.capture_info ||
        driver.capture_info(stream, &status, &id, &graph, last ? &ends : NULL,
                            last ? &count : NULL) != CUDA_SUCCESS)
        return (struct ending_capture){0};
    if (last && count == 1)
        *last = ends[0];
    return (struct ending_capture){id, graph};
}

static void add_captured(struct ending_capture capture, struct memory_node node)
{
    if (capture.graph)
        add_node(&captures, capture.id, node);
    else
        count_loss();
}

/* The memory does not exist yet, so only its node can say where it will be. */
void graph_memory_captured_alloc(CUstream stream, CUdeviceptr address, uint64_t bytes)
{
    CUgraphNode last = NULL;
    struct ending_capture capture = ask_capture(stream, &last);
    CUDA_MEM_ALLOC_NODE_PARAMS parameters;

    if (!last || !driver.alloc_node || driver.alloc_node(last, &parameters) != CUDA_SUCCESS)
        parameters.poolProps = (CUmemPoolProps){
            .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = contexts_current().device}};
    parameters.dptr = address;
    parameters.bytesize = bytes;
    add_captured(capture, alloc_node(&parameters));
}

void graph_memory_captured_free(CUstream stream, CUdeviceptr address)
{
    add_captured(ask_capture(stream, NULL), free_node(address));
}

struct ending_capture graph_memory_capture_of(CUstream stream)
{
    return has_nodes ? ask_capture(stream, NULL) : (struct ending_capture){0};
}

void graph_memory_capture_ended(struct ending_capture capture, bool has_graph)
{
    struct memory_node *nodes = take_nodes(&captures, capture.id);

    if (has_graph)
        append(&graphs, (uintptr_t)capture.graph, nodes);
    else
        free_nodes(nodes);
}

/* Looks backwards, since most blocks are freed soon after they are made. */
static void pair_free(struct memory_node *first, struct memory_node *freeing)
{
    for (struct memory_node *node = freeing; node != first;) {
        node = node->prev;
        if (node->address == freeing->address) {
            node->outlives_launch = false;
            return;
        }
    }
}

static void copy_plan(uint64_t executable, uint64_t graph, bool frees_on_launch, bool was_launched)
{
    const struct memory_plan *source = find(&graphs, graph);
    struct memory_node *nodes = NULL, *node;

    free_nodes(take_nodes(&executables, executable));
    if (!source)
        return;
    DL_FOREACH(source->nodes, node)
        add_copy(&nodes, node);
    DL_FOREACH(nodes, node) {
        node->outlives_launch = !node->is_free;
        if (node->is_free)
            pair_free(nodes, node);
    }
    append(&executables, executable, nodes);

    struct memory_plan *plan = find(&executables, executable);

    if (plan) {
        plan->frees_on_launch = frees_on_launch;
        plan->was_launched = was_launched;
    }
}

void graph_memory_instantiated(CUgraphExec executable, CUgraph graph, uint64_t flags)
{
    copy_plan((uintptr_t)executable, (uintptr_t)graph,
              flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH, false);
}

static void record_free(uint64_t address)
{
    uint64_t now = recorder_now();

    if (process.settings.deep)
        deep_untrack(address);
    allocations_freed(API_FREE_ASYNC, address, BLOCK_IN_GRAPH, now, now);
}

static void record_alloc(const struct memory_node *node)
{
    allocations_end(&(struct record){RECORD_ALLOC, .alloc = {.address = node->address,
                                                             .bytes = node->bytes,
                                                             .stack = node->stack,
                                                             .thread = thread_id(),
                                                             .api = API_MALLOC_ASYNC,
                                                             .memory = node->memory,
                                                             .flags = BLOCK_IN_GRAPH,
                                                             .device = node->device,
                                                             .scope = ranges_current_scope()}},
                    CUDA_SUCCESS);
}

void graph_memory_launched(CUgraphExec executable)
{
    struct memory_plan *plan = find(&executables, (uintptr_t)executable);
    const struct memory_node *node;

    if (!plan)
        return;
    DL_FOREACH(plan->nodes, node)
        if (node->outlives_launch && plan->frees_on_launch && plan->was_launched)
            record_free(node->address);
    DL_FOREACH(plan->nodes, node)
        node->is_free ? record_free(node->address) : record_alloc(node);
    if (!plan->was_launched) {
        plan->was_launched = true;
        allocations_note_stream_pool();
        allocations_sample_usage();
    }
}

CUresult hook_add_alloc_node(struct hooked_call *call)
{
    CUresult result = hook_timed(call);

    if (result == CUDA_SUCCESS)
        add_node(&graphs, call_word(call, 2), alloc_node(call_pointer(call, 5)));
    return result;
}

CUresult hook_add_free_node(struct hooked_call *call)
{
    CUresult result = hook_timed(call);

    if (result == CUDA_SUCCESS)
        add_node(&graphs, call_word(call, 2), free_node(call_word(call, 5)));
    return result;
}

/* CUgraphNodeParams, as far as it matters here. Headers before CUDA 12.2 lack it. */
struct any_node {
    CUgraphNodeType type;
    int reserved[3];
    union {
        CUDA_MEM_ALLOC_NODE_PARAMS alloc;
        CUdeviceptr freed;
        CUgraph child;
    };
};

#if CUDA_VERSION >= 12020
_Static_assert(offsetof(struct any_node, alloc.dptr) == offsetof(CUgraphNodeParams, alloc.dptr),
               "see above");
#endif

/* A child graph that has such nodes is accepted only if it moves into its parent. */
CUresult hook_add_node(struct hooked_call *call)
{
    const struct any_node *node = call_pointer(call, call->entry->options);
    uint64_t graph = call_word(call, 2);
    CUresult result = hook_timed(call);

    if (result != CUDA_SUCCESS)
        return result;
    if (node->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        add_node(&graphs, graph, alloc_node(&node->alloc));
    else if (node->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        add_node(&graphs, graph, free_node(node->freed));
    else if (node->type == CU_GRAPH_NODE_TYPE_GRAPH)
        append(&graphs, graph, take_nodes(&graphs, (uintptr_t)node->child));
    else if (node->type == CU_GRAPH_NODE_TYPE_HOST)
        conditional_nodes_note_host_function();
    return result;
}

CUresult hook_update_graph(struct hooked_call *call)
{
    CUresult result = hook_timed(call);
    const struct memory_plan *plan = find(&executables, call_word(call, 1));

    if (result == CUDA_SUCCESS)
        graph_products_on_update(call_pointer(call, 1));
    if (result == CUDA_SUCCESS && plan)
        copy_plan(call_word(call, 1), call_word(call, 2), plan->frees_on_launch,
                  plan->was_launched);
    return result;
}

/* Once the driver has released a handle, another thread can get the same value. */
CUresult hook_destroy_graph(struct hooked_call *call)
{
    free_nodes(take_nodes(&graphs, call_word(call, 1)));
    return hook_timed(call);
}

CUresult hook_destroy_executable(struct hooked_call *call)
{
    free_nodes(take_nodes(&executables, call_word(call, 1)));
    return hook_timed(call);
}
