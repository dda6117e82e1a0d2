#include "report/rules/rule.h"

enum { FEWEST = 500 };

/* A gap this short is the launch itself. In a longer one, samples tell what led up to the launch.
 */
#define LAUNCH_GAP_NS (25 * NS_PER_US)
#define LONGEST_GAP_NS NS_PER_MS
/* What is left between the kernels of a graph. */
#define GRAPH_GAP_NS NS_PER_US

/* Launches that the GPU was waiting for. */
struct starvation {
    uint64_t count, ns;
    uint64_t host_ns; /* the host's part of the longer gaps, which `ns` leaves out */
};

struct launch_bound_tally {
    SIDE_TABLE(struct starvation) by_kernel;
    uint64_t driver_allocations, in_graphs;
    SIDE_TABLE(uint64_t) interruptions_by_device; /* up to its last work */
};

static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct arena *arena = &model->replay->arena;
    struct launch_bound_tally *tally = state;

    if (!event->counts)
        return;
    if (event->type == RECORD_ALLOC) {
        tally->driver_allocations +=
            !event->allocation->is_reused && event->allocation->api != API_MALLOC_ASYNC;
        return;
    }

    uint64_t *seen = SIDE_ENTRY(arena, tally->interruptions_by_device, work->device);
    uint64_t interruptions = tally->driver_allocations + model->waits.finished;
    const struct gap_parts *gap = &model->idle.closed;

    if (work->shape && !(work->flags & WORK_IN_GRAPH) && work->gap > GRAPH_GAP_NS &&
        work->gap <= LONGEST_GAP_NS &&
        work->before.last_duration <= larger(work->gap, LAUNCH_GAP_NS) && *seen == interruptions &&
        !replay_stack(model->replay, work->stack)->line->location.is_trial) {
        uint64_t host_ns = work->gap > LAUNCH_GAP_NS
                               ? since(gap->launch_ns + gap->own_ns + gap->call_ns, work->gap)
                               : 0;
        uint64_t unmendable = host_ns + gap->call_ns + larger(gap->own_ns, GRAPH_GAP_NS);
        struct starvation *starved =
            SIDE_ENTRY(arena, tally->by_kernel, work->shape->kernel->index);

        starved->count++;
        starved->ns += since(unmendable, work->gap);
        starved->host_ns += host_ns;
    }
    tally->in_graphs += (work->flags & WORK_IN_GRAPH) != 0;
    *seen = interruptions;
}

/* One finding for the run: a loop of several kernels has one cure. */
static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct launch_bound_tally *tally = state;
    const struct kernel *worst = NULL;
    uint64_t launches = 0, idle = 0, work = 0, most = 0;

    VEC_EACH(each, model->replay->kernels.list) {
        const struct kernel *kernel = *each;
        const struct kernel_time *timed = kernel_times_of(&model->kernels, kernel);
        const struct starvation *starved = SIDE_READ(tally->by_kernel, kernel->index);
        uint64_t ns = starved->ns +
                      scaled(starved->host_ns, model->account.dispatch_ns, model->account.brief_ns);

        launches += starved->count;
        idle += ns;
        work += scaled(timed->ns, starved->count, timed->launches);
        if (ns > most) {
            most = ns;
            worst = kernel;
        }
    }

    if (!worst || launches < FEWEST || idle < work / 2 || !rule_idle_matters(model, idle, 5) ||
        verdict_largest_saving(verdict, verdict->applying->gives_way_to) >= idle / 2)
        return;

    const struct stack *stack = kernel_times_of(&model->kernels, worst)->main_stack;

    verdict_add(verdict,
                (struct finding){
                    .stack = stack,
                    .kind = tally->in_graphs >= launches / 2 ? "beside graphs" : NULL,
                    .count = launches,
                    .has_saving = true,
                    .saving_ns = idle,
                    .title = SAY("The GPU waits for the host to launch %s short kernels of %s each",
                                 COUNT(launches), TIME(work / launches)),
                    .evidence = SAY("most often %s%s%s", worst->short_name,
                                    stack ? ", launched in " : "", stack ? stack->line->label : ""),
                    .advice = "Capture the loop in a CUDA graph, or fuse the kernels.",
                });
}

static void carry_tally(struct carry *carry, void *state)
{
    struct launch_bound_tally *tally = state;

    CARRY(carry, launch_bound, .driver_allocations = &tally->driver_allocations,
          .in_graphs = &tally->in_graphs);
    CARRY_TABLE(carry, launch_bound.by_kernel, tally->by_kernel, starved)
        CARRY(carry, starved, .count = &starved->count, .ns = &starved->ns,
              .host_ns = &starved->host_ns);
    CARRY_SUMS(carry, launch_bound.interruptions_by_device, tally->interruptions_by_device);
}

const struct rule launch_bound_rule = {
    apply, .types = ON(RECORD_KERNEL) | ON(RECORD_COPY) | ON(RECORD_ALLOC), .observe = observe,
    .tally_size = sizeof(struct launch_bound_tally), .carry = carry_tally};
