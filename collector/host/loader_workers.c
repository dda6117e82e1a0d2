#include "collector/host/loader_workers.h"

#include "collector/host/child_state.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/stacks/foreign_memory.h"
#include "collector/stacks/python_child.h"
#include "collector/stacks/stack.h"

#include <unistd.h>

/*
 * Sampling only during the waits would miss what a worker does first for each batch. So it goes on
 * for as long as the waits are about a thirtieth of the time, and for a while after a long one.
 */
enum { WAIT_DIVISOR = 32, KNOWN_STACKS = 64, RECHECK_PERIOD = 16 };

#define LEAST_WAIT_NS (10 * NS_PER_MS)
#define MOST_WAIT_NS (100 * NS_PER_MS)
#define LIST_EVERY_NS (100 * NS_PER_MS)
#define LONGEST_REST_NS (5 * NS_PER_S)

/* Another loader's workers, such as those for validation, sit idle all the while. */
#define AT_WORK_FOR_NS (2 * NS_PER_S)

static struct child {
    struct python_child python;
    bool has_fetched, forks_workers;
    uint64_t found_ns, due_ns;  /* when one that was no worker gets another look */
    uint64_t looked_ns, cpu_ns; /* at its last sample; 0 with none */
    uint64_t worked_ns;
} children[MOST_LOADER_WORKERS];

static struct {
    size_t count, turn;
    uint64_t waited_ns, listed_ns, cores;
    struct {
        uint64_t id;
        bool is_in_loader;
    } stacks[KNOWN_STACKS];
} state;

static bool waits_for_loader(const struct watched *thread)
{
    uint64_t id = thread->last.stack;

    if (!thread->id || !thread->python || !id || thread->last.state == THREAD_RUNNING)
        return false;

    /* The thread may have moved on since its sample, so an answer is checked now and then. */
    if (state.stacks[id % KNOWN_STACKS].id != id || thread_sample(RECHECK_PERIOD)) {
        foreign_forget();
        state.stacks[id % KNOWN_STACKS].id = id;
        state.stacks[id % KNOWN_STACKS].is_in_loader =
            python_thread_runs(thread->python, "/torch/utils/data/dataloader.py", NULL);
    }
    return state.stacks[id % KNOWN_STACKS].is_in_loader;
}

static void add_child(pid_t pid)
{
    for (size_t i = 0; i < state.count; i++)
        if (children[i].python.pid == pid)
            return;
    if (state.count < MOST_LOADER_WORKERS)
        children[state.count++] = (struct child){{pid}, .found_ns = recorder_now()};
}

static void list_children(const struct watched *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (threads[i].id)
            child_state_list(getpid(), (pid_t)threads[i].id, add_child);
    for (size_t i = 0; i < state.count; i++)
        if (children[i].forks_workers)
            child_state_list(children[i].python.pid, children[i].python.pid, add_child);
}

static bool is_in_worker_loop(const void *thread)
{
    return python_thread_runs(thread, "/torch/utils/data/_utils/worker.py", "_worker_loop");
}

bool loader_workers_include(const struct watched *thread)
{
    foreign_forget();
    return is_in_worker_loop(thread->python);
}

/* WORKER_STAGES if it is no worker. */
static enum worker_stage stage_of(struct child *child)
{
    const void *thread = child->python.thread;

    if (python_thread_runs(thread, "/torch/utils/data/_utils/fetch.py", "fetch"))
        return WORKER_FETCHING;
    if (is_in_worker_loop(thread))
        return child->has_fetched || python_thread_runs(thread, "/multiprocessing/queues.py", "get")
                   ? WORKER_IDLE
                   : WORKER_STARTING;
    if (python_thread_runs(thread, "/multiprocessing/process.py", "_bootstrap"))
        return WORKER_STAGES;
    if (python_thread_runs(thread, "/multiprocessing/spawn.py", "_main"))
        return WORKER_STARTING;
    child->forks_workers = python_thread_runs(thread, "/multiprocessing/forkserver.py", "main");
    return WORKER_STAGES;
}

static uint32_t take_stack(struct python_child *python)
{
    static struct stack_parts parts;

    parts.script_depth =
        python_frames_of(python->thread, &python->root, parts.script, STACK_SCRIPT_DEPTH);
    if (!parts.script_depth || !stack_begin_unwinding())
        return 0;

    uint32_t id = stack_define(&parts);

    stack_end_unwinding();
    return id;
}

static bool is_at_work(const struct child *child, uint64_t now)
{
    return child->worked_ns && now - child->worked_ns < AT_WORK_FOR_NS;
}

static uint64_t count_at_work(uint64_t now)
{
    uint64_t count = 0;

    for (size_t i = 0; i < state.count; i++)
        count += is_at_work(&children[i], now);
    return count;
}

/* It may be about to exec, or still be starting, so the first rests are short. */
static void set_aside(struct child *child, uint64_t now)
{
    uint64_t rest = since(child->found_ns, now) / 4;

    child->python = (struct python_child){child->python.pid};
    child->due_ns = now + (rest < LONGEST_REST_NS ? rest : LONGEST_REST_NS);
    child->looked_ns = 0;
}

static void look_at(struct child *child, const struct child_state *seen, uint64_t now)
{
    enum worker_stage stage = WORKER_STAGES;
    uint32_t stack = 0;

    if (python_child_enter(&child->python)) {
        stage = stage_of(child);
        stack = stage == WORKER_FETCHING ? take_stack(&child->python) : 0;
        python_child_leave();
    }

    /* A reading can be torn, so a worker stays one until it has long done nothing. */
    if (stage == WORKER_STAGES) {
        if (!is_at_work(child, now))
            set_aside(child, now);
        return;
    }
    child->has_fetched |= stage == WORKER_FETCHING;
    if (stage != WORKER_IDLE)
        child->worked_ns = now;
    if (!state.cores)
        state.cores = child_state_cores(child->python.pid);
    if (child->looked_ns && is_at_work(child, now))
        recorder_write(&(struct record){RECORD_WORKER_SAMPLE,
                                        .worker_sample = {.time = now,
                                                          .period = now - child->looked_ns,
                                                          .stage = stage,
                                                          .is_runnable = seen->is_runnable,
                                                          .cpu = since(child->cpu_ns, seen->cpu_ns),
                                                          .stack = stack,
                                                          .workers = count_at_work(now),
                                                          .cores = state.cores}});
    child->looked_ns = now;
    child->cpu_ns = seen->cpu_ns;
}

static void look_at_next(uint64_t now)
{
    for (size_t left = state.count; left > 0; left--) {
        struct child *child = &children[state.turn++ % state.count];
        struct child_state seen;

        if (child->due_ns > now)
            continue;
        if (child_state_read(child->python.pid, &seen)) {
            look_at(child, &seen, now);
            return;
        }
        *child = children[--state.count];
        state.listed_ns = 0;
    }
}

void loader_workers_sample(const struct watched *threads, size_t count, uint64_t elapsed_ns)
{
    uint64_t now = recorder_now();
    bool waits = false;

    for (size_t i = 0; i < count; i++)
        waits |= waits_for_loader(&threads[i]);
    state.waited_ns =
        waits ? state.waited_ns + elapsed_ns : since(elapsed_ns / WAIT_DIVISOR, state.waited_ns);
    if (state.waited_ns > MOST_WAIT_NS)
        state.waited_ns = MOST_WAIT_NS;
    if (state.waited_ns < LEAST_WAIT_NS || !recorder_is_open()) {
        state.count = state.listed_ns = 0;
        return;
    }
    if (!state.listed_ns || now - state.listed_ns >= LIST_EVERY_NS) {
        list_children(threads, count);
        state.listed_ns = now;
    }
    look_at_next(now);
}
