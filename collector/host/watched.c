#include "collector/host/watched.h"

#include "collector/host/blocked.h"
#include "collector/host/perf.h"
#include "collector/host/timer.h"
#include "collector/host/walk.h"
#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/foreign_memory.h"
#include "collector/stacks/python.h"
#include "collector/stacks/stack.h"
#include "common/util/filters.h"

/* CPU time that may pass without a snapshot: timers fire only at the scheduler's tick. */
#define SNAPSHOT_PATIENCE_NS (30 * NS_PER_MS)

#define COUNT_SWITCHES_NS (100 * NS_PER_MS)
#define CHEAP_SWITCH_SPACING_NS (200 * NS_PER_US)

enum { MOVES_TO_STOP_ASKING = 4 };

static struct snapshot snapshot;
static struct stack_parts parts;

static void close_source(struct watched *thread)
{
    if (thread->source)
        thread->source->close(thread->handle);
    thread->source = NULL;
    thread->handle = NULL;
}

static void choose_source(struct watched *thread, uint64_t period_ns)
{
    static const struct snapshot_source *const sources[] = {&perf_source, &timer_source,
                                                            &perf_user_source};

    close_source(thread);
    thread->room_changes = thread->room.changes;
    for (size_t i = 0; !thread->handle && i < sizeof sources / sizeof(struct snapshot_source *);
         i++) {
        thread->handle = sources[i]->open(thread->id, &thread->room, period_ns);
        thread->source = thread->handle ? sources[i] : NULL;
    }
}

/* The program may change its signal stack or install a filter at any time. */
static bool needs_new_source(const struct watched *thread)
{
    if (thread->source == &timer_source)
        return timer_is_revoked(thread->handle);
    return thread->source ? !filters_allow(SYS_ioctl)
                          : thread->room_changes != thread->room.changes;
}

/*
 * Even a perf event that is off adds to each of its thread's context switches, about 1 us in a
 * virtual machine. A timer adds nothing, but its samples are fewer.
 */
static void leave_perf_if_costly(struct watched *thread, uint64_t now, uint64_t period_ns)
{
    if (!thread->source || thread->source == &timer_source ||
        now - thread->counted_at_ns < COUNT_SWITCHES_NS)
        return;

    uint64_t switches = blocked_count(thread->id);
    bool is_costly =
        thread->counted_at_ns &&
        since(thread->switches, switches) * CHEAP_SWITCH_SPACING_NS > now - thread->counted_at_ns;
    void *timer = is_costly ? timer_source.open(thread->id, &thread->room, period_ns) : NULL;

    thread->switches = switches;
    thread->counted_at_ns = now;
    if (!timer)
        return;
    thread->source->close(thread->handle);
    thread->source = &timer_source;
    thread->handle = timer;
}

bool watched_lacks_source(const struct watched *thread)
{
    return !thread->source && thread->room_changes && thread->room_changes == thread->room.changes;
}

void watched_close(struct watched *thread)
{
    close_source(thread);
    if (thread->is_open && thread->state_fd >= 0)
        close(thread->state_fd);
    memset(&thread->is_open, 0, sizeof *thread - offsetof(struct watched, is_open));
}

/* Returns a hash of the frames. */
static uint64_t read_script(struct watched *thread)
{
    foreign_forget();
    parts.depth = 0;
    parts.script_depth =
        python_frames_of(thread->python, &thread->script_root, parts.script, STACK_SCRIPT_DEPTH);
    return hash_bytes(parts.script, parts.script_depth * sizeof *parts.script, 0);
}

static uint32_t define_stack(bool with_snapshot)
{
    if (!stack_begin_unwinding())
        return 0;
    if (with_snapshot)
        parts.depth = walk_stack(&snapshot, parts.addresses, STACK_NATIVE_DEPTH);

    uint32_t id = parts.depth || parts.script_depth ? stack_define(&parts) : 0;

    stack_end_unwinding();
    return id;
}

static void write_sample(struct watched *thread, struct record_host_sample sample)
{
    sample.thread = thread->id;
    thread->last = sample;
    recorder_write(&(struct record){RECORD_HOST_SAMPLE, .host_sample = sample});
}

/*
 * A snapshot is up to a period old, and Python's frames are read now. So they are joined only if
 * Python has stood still since before the snapshot was taken. While it keeps moving, the thread is
 * spared the interrupts.
 */
static void sample_running(struct watched *thread, uint64_t elapsed_ns, uint64_t period_ns)
{
    bool has_snapshot = thread->source && thread->source->take(thread->handle, &snapshot);
    uint64_t now = recorder_now(), script_hash = read_script(thread);

    thread->moves =
        parts.script_depth && script_hash != thread->script_hash ? thread->moves + 1 : 0;
    if (thread->source && thread->moves < MOVES_TO_STOP_ASKING)
        thread->source->ask(thread->handle, period_ns);

    if (parts.script_depth)
        has_snapshot = has_snapshot && script_hash == thread->script_hash &&
                       snapshot.clock_ns >= thread->clock_ns;
    else if (has_snapshot)
        now = since(process.epoch_ns, snapshot.clock_ns);
    thread->script_hash = script_hash;
    thread->has_run_unseen |= watched_lacks_source(thread);
    thread->unwritten_ns += elapsed_ns;
    thread->last.state = THREAD_RUNNING;
    if (!has_snapshot && !parts.script_depth && thread->source &&
        thread->cpu_ns - thread->written_cpu_ns < SNAPSHOT_PATIENCE_NS + 3 * period_ns)
        return;
    write_sample(thread, (struct record_host_sample){.time = now,
                                                     .state = THREAD_RUNNING,
                                                     .period = thread->unwritten_ns,
                                                     .stack = define_stack(has_snapshot)});
    thread->unwritten_ns = 0;
    thread->written_cpu_ns = thread->cpu_ns;
}

static void sample_blocked(struct watched *thread, const struct blockage *blockage,
                           uint64_t elapsed_ns)
{
    struct record_host_sample sample = {
        .time = recorder_now(), .state = blockage->state, .period = elapsed_ns};
    uint64_t script_hash = read_script(thread);
    struct blockage later;

    thread->script_hash = 0;

    /* The same Python frames and the same depth of stack leave no room for another native path. */
    if (parts.script_depth && script_hash == thread->blocked_script &&
        blockage->registers.sp == thread->blocked_sp &&
        blockage->registers.ip == thread->blocked_ip) {
        sample.stack = thread->blocked_stack;
        write_sample(thread, sample);
        return;
    }
    snapshot.registers = blockage->registers;
    snapshot.size = 0;
    sample.stack = define_stack(blockage->registers.ip);

    /* If it has woken meanwhile, the stack may be torn. Its last one from this place is the
     * likeliest. */
    bool has_moved = blockage->registers.ip && (!blocked_read(thread->state_fd, &later) ||
                                                later.registers.sp != blockage->registers.sp);

    if (has_moved && thread->blocked_sp == blockage->registers.sp)
        sample.stack = thread->blocked_stack;
    if (!has_moved) {
        thread->blocked_sp = blockage->registers.sp;
        thread->blocked_ip = blockage->registers.ip;
        thread->blocked_script = script_hash;
        thread->blocked_stack = sample.stack;
    }
    write_sample(thread, sample);
}

/* Writes the sample of a thread that runs, and marks any other as due. */
static void look_at(struct watched *thread, uint64_t elapsed_ns, uint64_t period_ns)
{
    struct timespec cpu;

    if (clock_gettime(clock_of_thread(thread->id), &cpu) != 0) {
        watched_close(thread);
        thread->python = NULL;
        thread->room.has_room = false;
        thread->room.changes = 0;
        thread->id = 0;
        return;
    }

    uint64_t cpu_ns = (uint64_t)cpu.tv_sec * NS_PER_S + (uint64_t)cpu.tv_nsec,
             used = cpu_ns - thread->cpu_ns;

    if (!thread->is_open) {
        thread->is_open = true;
        thread->state_fd = blocked_open(thread->id);
        thread->written_cpu_ns = cpu_ns;
        choose_source(thread, period_ns);
    } else if (needs_new_source(thread)) {
        choose_source(thread, period_ns);
    }

    uint64_t clock_ns = clock_now();
    struct blockage blockage;

    thread->cpu_ns = cpu_ns;
    thread->is_due = true;
    if (!used && thread->last.state != THREAD_RUNNING)
        return;
    leave_perf_if_costly(thread, clock_ns, period_ns);
    if (!blocked_read(thread->state_fd, &blockage))
        blockage = (struct blockage){used > elapsed_ns / 2 ? THREAD_RUNNING : THREAD_BLOCKED};
    thread->is_due = false;
    if (blockage.state == THREAD_RUNNING)
        sample_running(thread, elapsed_ns, period_ns);
    else
        sample_blocked(thread, &blockage, elapsed_ns);
    thread->clock_ns = clock_ns;
}

/* A thread that has not run is where it was. It comes last, so that a reader knows whom it waits
 * for. */
void watched_sample_all(struct watched *threads, size_t count, uint64_t elapsed_ns,
                        uint64_t period_ns)
{
    for (struct watched *thread = threads; thread < threads + count; thread++)
        if (thread->id)
            look_at(thread, elapsed_ns, period_ns);
    for (struct watched *thread = threads; thread < threads + count; thread++)
        if (thread->is_due)
            write_sample(thread, (struct record_host_sample){.time = recorder_now(),
                                                             .state = thread->last.state,
                                                             .period = elapsed_ns,
                                                             .stack = thread->last.stack});
}
