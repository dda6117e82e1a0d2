#include "collector/cupti/graph_products.h"

#include "collector/recording/hash.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"

enum { SLOTS = 1 << 18, PROBES = 16 };
enum { NODE, UPDATE, ANY_GRAPH = 0 };

/* A key's high half and a value in one word: a node's product, or when a graph was updated. */
static _Atomic uint64_t slots[SLOTS];
static atomic_bool has_products;

static void note_once(atomic_bool *is_noted, const char *why)
{
    if (!atomic_exchange(is_noted, true))
        note_write(NOTE_PRODUCTS_MISSING, "%s", why);
}

static uint32_t recall(uint64_t key)
{
    for (uint64_t i = 0; i < PROBES; i++) {
        uint64_t word = slots[(key + i) % SLOTS];

        if (!word || (word ^ key) >> 32 == 0)
            return (uint32_t)word;
    }
    return 0;
}

/* The first value for a key stays. */
static void keep(uint64_t key, uint32_t value)
{
    static atomic_bool is_noted;

    for (uint64_t i = 0; i < PROBES; i++) {
        uint64_t word = 0;

        if (atomic_compare_exchange_strong(&slots[(key + i) % SLOTS], &word,
                                           key >> 32 << 32 | value) ||
            (word ^ key) >> 32 == 0)
            return;
    }
    has_products = false;
    note_once(&is_noted, "graphs had too many of them, so those that ran later are missing");
}

static bool find_key(CUgraphNode node, uint64_t *key)
{
    uint64_t id = 0;
    bool has_id = node && cupti.GetGraphNodeId && cupti.GetGraphNodeId(node, &id) == CUPTI_SUCCESS;

    *key = hash_pair(id, NODE);
    return has_id;
}

void graph_products_on_node(CUpti_CallbackId id, const CUpti_GraphData *node)
{
    static atomic_bool has_begun;
    uint32_t product = 0;
    uint64_t key;

    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED && this_thread.has_origin)
        product = this_thread.origin.product;
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED && has_products &&
             find_key(node->originalNode, &key))
        product = recall(key);
    if (!product)
        return;
    if (!atomic_exchange(&has_begun, true))
        has_products = true;
    if (find_key(node->node, &key))
        keep(key, product);
    else
        graph_products_note_unseen();
}

/* In a unit of about a millisecond, and never 0. */
static uint32_t coarse(uint64_t time)
{
    return (uint32_t)(time >> 20) + 1;
}

void graph_products_on_update(CUgraphExec executable)
{
    static atomic_bool is_noted;
    uint32_t graph = ANY_GRAPH;

    if (!has_products)
        return;
    if (cupti.GetGraphExecId)
        cupti.GetGraphExecId(executable, &graph);
    keep(hash_pair(graph, UPDATE), coarse(recorder_now()));
    note_once(&is_noted, "those in a graph are missing from when cuGraphExecUpdate changed it");
}

void graph_products_note_unseen(void)
{
    static atomic_bool is_noted;

    note_once(&is_noted, "those captured into graphs are missing, since this run does not see a "
                         "graph's nodes");
}

static bool was_updated(uint32_t graph, uint64_t time)
{
    uint32_t update = recall(hash_pair(graph, UPDATE));

    return update && update <= coarse(time);
}

uint32_t graph_products_find(uint32_t graph, uint64_t node, uint64_t time)
{
    uint32_t product = has_products ? recall(hash_pair(node, NODE)) : 0;

    return product && !was_updated(graph, time) && !was_updated(ANY_GRAPH, time) ? product : 0;
}
