#include "report/rules/rule.h"

enum { FEWEST = 5 };

/* What a wait takes to notice that the GPU is done, and a stream-ordered allocation from a full
 * pool. */
#define WAKING_NS (10 * NS_PER_US)
#define POOLED_NS (10 * NS_PER_US)

enum costly_kind {
    GRAPHS,
    REFILLS,
    HANDLES,
    LOADS,
    REGISTERING,
    CREATING,
    QUERIES,
    SETTINGS,
    COSTLY_KINDS
};

static const struct {
    const char *what, *advice;
} kinds[COSTLY_KINDS] = {
    [GRAPHS] = {"a graph is built again",
                "Build the graph once and launch it again, or change it with cudaGraphExecUpdate."},
    [REFILLS] = {"the stream-ordered pool refills", "Each wait gives the pool's memory back: raise "
                                                    "cudaMemPoolAttrReleaseThreshold to keep it."},
    [HANDLES] = {"a library's handle or plan is made again",
                 "Create the handle or plan once, outside the loop."},
    [LOADS] = {"GPU code is loaded again", "Load the module once and keep its functions."},
    [REGISTERING] = {"host memory is pinned again",
                     "Register the buffer once, or allocate it with cudaMallocHost."},
    [CREATING] = {"CUDA objects are made again",
                  "Create streams, events and textures once, and reuse them."},
    [QUERIES] = {"the driver is asked again", "Ask once, outside the loop, and keep the answer."},
    [SETTINGS] = {"a setting is made again", "Set it once, outside the loop."},
};

struct costly_group {
    uint64_t ns, most_ns, count;
    const struct charge *worst;
    const char *name;
};

/*
 * Calls too quick to be recorded show only in samples. Those of graphics interoperation belong in
 * each frame, and changing a built graph's parameters is the way to avoid building it again.
 */
static enum costly_kind kind_by_name(const char *call)
{
    if (strstr(call, "Graphics") || (strstr(call, "GraphExec") && strstr(call, "Set")) ||
        strstr(call, "GraphNodeSetEnabled") || strstr(call, "Launch"))
        return COSTLY_KINDS;
    if (strstr(call, "Graph"))
        return GRAPHS;
    if (strstr(call, "Create") || strstr(call, "Destroy"))
        return CREATING;
    return strstr(call, "Get") ? QUERIES : COSTLY_KINDS;
}

static enum costly_kind kind_of(const struct entry *entry)
{
    if (entry->activity == DOING_LOADING)
        return LOADS;
    if (entry->activity != DOING_CUDA_CALL)
        return COSTLY_KINDS;
    if (activity_is_set_up(entry->call))
        return HANDLES;
    if (entry->stack && entry->stack->line->location.library)
        return COSTLY_KINDS;
    switch (entry->api) {
    case API_CAPTURE:
    case API_GRAPH_BUILD:
        return GRAPHS;
    case API_MALLOC_ASYNC:
    case API_FREE_ASYNC:
        return REFILLS;
    case API_UNLOAD:
        return LOADS;
    case API_REGISTER:
        return REGISTERING;
    case API_CREATE:
        return CREATING;
    case API_QUERY:
        return QUERIES;
    case API_CONFIGURE:
        return SETTINGS;
    case API_NONE:
        return entry->call ? kind_by_name(entry->call) : COSTLY_KINDS;
    default:
        return COSTLY_KINDS;
    }
}

/* Of a pair such as create and destroy, the making names the finding. */
static bool can_name(const struct entry *entry)
{
    return entry->api != API_CAPTURE && entry->api != API_FREE_ASYNC && entry->api != API_UNLOAD &&
           !(entry->call && (strstr(entry->call, "Destroy") || strstr(entry->call, "Unregister")));
}

static void add_entry(struct costly_group *group, const struct verdict *verdict,
                      const struct model *model, const struct entry *entry)
{
    VEC_EACH(each, entry->charges) {
        const struct charge *charge = *each;
        uint64_t count = charge->call ? charge->call->count
                                      : larger(occurrences_gaps(&charge->when),
                                               account_steady_part(&model->account, charge).gaps);
        uint64_t ns = account_recurring_ns(&model->account, charge);
        uint64_t cheap_ns = entry->api == API_MALLOC_ASYNC ? count * POOLED_NS : 0;

        /* Kernels load at their first use, and in warm-up one line reaches many. */
        if (!ns || verdict_explains(verdict, charge->stack->line) ||
            (entry->activity == DOING_LOADING &&
             (!charge->stack->id ||
              charge->when.last - charge->when.first < model_active_ns(model) / 2)))
            continue;
        group->ns += ns;
        if (can_name(entry) && since(cheap_ns, ns) > group->most_ns &&
            (count >= FEWEST || !charge->call)) {
            group->most_ns = ns - cheap_ns;
            group->worst = charge;
            group->name = entry->call ? entry->call : "cuModuleLoad";
            group->count = charge->call ? count : larger(count, occurrences_gaps(&entry->when));
        }
    }
}

/* The pool empties inside waits, and a new graph is uploaded by its first launch. */
static uint64_t hidden_in_other_calls(const struct model *model, enum costly_kind kind,
                                      uint64_t count)
{
    uint64_t ns = 0;

    VEC_EACH(each, model->idle.charges.list) {
        const struct call_totals *call = (*each)->call;

        if (call && kind == REFILLS && api_only_waits(call->api))
            ns += since(call->count * WAKING_NS, (*each)->ns);
        else if (call && kind == GRAPHS && call->api == API_GRAPH_LAUNCH &&
                 call->count <= 2 * count)
            ns += (*each)->ns;
    }
    return ns;
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    struct costly_group groups[COSTLY_KINDS + 1] = {0};

    (void)state;
    VEC_EACH(entry, model->account.entries)
        if ((*entry)->recurring_ns)
            add_entry(&groups[kind_of(*entry)], verdict, model, *entry);
    for (enum costly_kind kind = 0; kind < COSTLY_KINDS; kind++) {
        const struct costly_group *group = &groups[kind];

        if (!group->worst || group->count < FEWEST)
            continue;

        const struct line *line = group->worst->stack->line;
        uint64_t ns = group->ns + hidden_in_other_calls(model, kind, group->count);
        const struct call_totals *call = group->worst->call;

        /* One of them is needed, and the first is often by far the longest. */
        uint64_t saving = since(larger(ns / group->count, call ? call->longest_ns : 0), ns);

        if (!rule_idle_matters(model, saving, 3))
            continue;

        struct heaviest heaviest = call ? rule_heaviest(model, &model->calls.callers, line)
                                        : (struct heaviest){group->worst->stack, line->label};

        verdict_add(verdict,
                    (struct finding){
                        .stack = heaviest.stack,
                        .count = group->count,
                        .has_saving = true,
                        .saving_ns = saving,
                        .title = SAY("The GPU waits while %s, %s%s times", kinds[kind].what,
                                     group->worst->call ? "" : "at least ", COUNT(group->count)),
                        .evidence = SAY("%s in %s", group->name, heaviest.label),
                        .advice = kinds[kind].advice,
                    });
    }
}

const struct rule costly_call_rule = {apply};
