/*
 * Links backward work to its forward operator. Each operator that will be differentiated makes a
 * node, which takes the next of its thread's sequence numbers. cuprof stands in for that counter,
 * and notes the place. In the backward pass it asks which node is running, and reads its number.
 */
#include "collector/recording/recorder.h"
#include "collector/stacks/forward_places.h"
#include "collector/stacks/python.h"
#include "common/util/heat.h"
#include "preload/frameworks/originals.h"
#include "preload/frameworks/pytorch_parts.h"

#include <errno.h>
#include <stdatomic.h>

#define NEXT_NUMBER "_ZN2at15sequence_number17get_and_incrementEv"

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* A node that is followed by this many more before it runs has lost its place. */
enum { NODES = 1 << 19 };

EXPORT uint64_t pytorch_next_number(void) __asm__(NEXT_NUMBER);

/* The fields of torch::autograd::Node that follow its base class. */
struct torch_node {
    uint64_t number, height, has_parent, thread;
};

/* Older versions share a node through a std::shared_ptr, and newer ones count users inside it. */
struct counted {
    const void *methods;
    union {
        _Atomic uint32_t users;
        const struct counted *weak_self; /* of a node in a std::shared_ptr */
    };
};

enum { SHARED_BASE_SIZE = 24, COUNTED_BASE_SIZE = 16 };

/* Either smart pointer. The last word makes C return it through memory, as C++ does. */
struct node_pointer {
    struct counted *node, *shared_counts;
    uintptr_t unused;
};

HOT_DATA static struct {
    union counter {
        void *address;
        uint64_t (*call)(void);
    } _Atomic next_number;
    struct node_pointer (*running_node)(void);
    uint64_t (*thread_number)(void);
    atomic_bool is_started;
    atomic_bool has_run_backward; /* since the last pass was seen to end */
} torch;

/* A node's thread and number, and below them its place. */
static _Atomic uint64_t nodes[NODES];

/* PyTorch's number for the thread, once it has made a node. */
static _Thread_local uint64_t maker __attribute__((tls_model("initial-exec")));

/* Threads start far apart in the ring. */
static uint64_t node_key(uint64_t thread, uint64_t number)
{
    return number + thread * UINT64_C(0x9e3779b97f);
}

/* The engine and the thread each hold the node while it runs, so letting go of it only counts. */
static const struct torch_node *running_node(void)
{
    struct node_pointer running = torch.running_node();

    if (!running.node)
        return NULL;

    bool is_shared = running.node->weak_self == running.node;

    atomic_fetch_sub_explicit(&(is_shared ? running.shared_counts : running.node)->users, 1,
                              memory_order_relaxed);
    return (const void *)((char *)running.node +
                          (is_shared ? SHARED_BASE_SIZE : COUNTED_BASE_SIZE));
}

HOT static uint32_t find_forward_place(void)
{
    const struct torch_node *node = running_node();

    if (!node)
        return 0;
    if (SELDOM(!LOAD(torch.has_run_backward)))
        STORE(torch.has_run_backward, true);

    uint64_t key = node_key(node->thread, node->number), word = LOAD(nodes[key % NODES]);
    uint64_t place = word ^ key << FORWARD_PLACE_BITS;

    return place && place >> FORWARD_PLACE_BITS == 0 ? (uint32_t)place : FORWARD_UNKNOWN;
}

COLD static void meet_maker(void)
{
    maker = torch.thread_number();
    this_thread.find_forward_place = find_forward_place;
}

HOT uint64_t pytorch_next_number(void)
{
    union counter next = LOAD(torch.next_number);

    if (SELDOM(!next.address)) {
        next.address = originals_find(NEXT_NUMBER, __builtin_return_address(0));
        torch.next_number = next;
    }

    uint64_t number = next.call();

    if (LOAD(torch.is_started) && USUALLY(recorder_is_open())) {
        if (SELDOM(!maker))
            meet_maker();

        uint64_t key = node_key(maker, number);

        STORE(nodes[key % NODES], key << FORWARD_PLACE_BITS | forward_places_here());
    }
    return number;
}

COLD static void end_backward_if_over(void)
{
    int saved = errno;

    if (!running_node() && python_signature() && !python_is_in_file("/torch/autograd/graph.py") &&
        atomic_exchange(&torch.has_run_backward, false))
        recorder_write(
            &(struct record){RECORD_PHASE_END, .phase_end = {recorder_now(), PHASE_BACKWARD}});
    errno = saved;
}

/* The thread that made the nodes waits for the pass, so its next tensor comes after the end. */
void pytorch_autograd_before_tensor(void)
{
    if (!LOAD(torch.is_started))
        return;
    this_thread.find_forward_place = find_forward_place;
    if (SELDOM(maker && LOAD(torch.has_run_backward)))
        end_backward_if_over();
}

bool pytorch_autograd_start(void *library)
{
    union counter next;

    if (!originals_bind(library, &next.address, NEXT_NUMBER) ||
        !originals_bind(library, (void *)&torch.running_node,
                        "_ZN5torch8autograd16get_current_nodeEv") ||
        !originals_bind(library, (void *)&torch.thread_number,
                        "_ZN2at14RecordFunction15currentThreadIdEv"))
        return false;
    torch.next_number = next;
    torch.is_started = true;
    return true;
}
