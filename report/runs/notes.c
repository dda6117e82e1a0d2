#include "report/runs/notes.h"

#include "report/runs/cost_notes.h"
#include "report/runs/debug_info.h"
#include "report/runs/gpu_notes.h"
#include "report/runs/product_notes.h"

#include <inttypes.h>
#include <signal.h>

static const char *why_stopped(const struct trace_header *header)
{
    if (header->progress.stopped == STOP_TRUNCATED)
        return header->progress.head
                   ? "something else truncated the trace; the records past its new end are lost"
                   : "something else truncated the trace; every record before then is lost too";
    if (header->progress.stopped == STOP_DISK_SHARE)
        return "the trace had taken its share of the disk's free space, and could not be folded";
    if (header->progress.stopped == STOP_WRITE_FAILED)
        return "the trace could not be written";
    if (header->keeping.gave_up == GAVE_UP_TOO_LARGE && header->keeping.is_automatic)
        return "its totals, names and stacks outgrew its share of the disk; --keep sets a size";
    if (header->keeping.gave_up == GAVE_UP_TOO_LARGE)
        return "its totals, names and stacks no longer fitted in a quarter of --keep";
    return header->keeping.gave_up ? "the trace was full, and the process that makes room failed"
                                   : "the trace reached its size limit";
}

static void note_digest(struct verdict *verdict, const struct model *model)
{
    const struct replay *replay = model->replay;

    if (replay->header.keeping.is_automatic)
        verdict_note(verdict, "To leave the disk's room to the program, the trace went over to "
                              "--keep. Give --keep or --max-size for another size.");
    if (replay->is_cut_moved)
        verdict_note(
            verdict,
            "Partial: --keep holds single events only from %s on, so the cut starts there.",
            TIME(replay->digested_ns));
    else
        verdict_note(verdict,
                     "--keep holds single events from %s on, and totals of what came before.",
                     TIME(replay->digested_ns));
    VEC_EACH(name, model->uncarried)
        verdict_note(verdict, "Partial: the figures of %s cover only the time from %s on.", *name,
                     TIME(replay->digested_ns));
    if (replay->late_events)
        verdict_note(
            verdict,
            "%s kernels, copies or calls came too late for --keep to put them in order. They are "
            "counted and timed, but GPU busy time and waiting may be low by up to %s, and steps "
            "and the account are rough. A larger --keep avoids that.",
            COUNT(replay->late_events), TIME(smaller(replay->late_ns, replay->digested_ns)));
}

static const char *what_was_unwritten(const struct model *model)
{
    if (replay_measured(model->replay, MEASURED_BY_EVENTS) && model->tensors.peak_bytes)
        return " GPU activity and tensors from its last half second may be missing.";
    return replay_measured(model->replay, MEASURED_GPU | MEASURED_UVM)
               ? " GPU activity from its last half second may be missing."
               : "";
}

static void note_ending(struct verdict *verdict, const struct model *model)
{
    const struct trace_progress *progress = &model->replay->header.progress;

    if (model->replay->damage)
        verdict_note(verdict,
                     "Partial: the trace is damaged near byte %" PRIu64 " of its records (%s).",
                     model->replay->damage_position, model->replay->damage);
    else if (model->replay->is_cut_short)
        verdict_note(verdict, "Partial: the trace file is cut short, and ends at %s.",
                     TIME(model->replay->end_ns));
    if (progress->stopped)
        verdict_note(verdict, "Partial: recording stopped at %s, when %s.",
                     TIME(progress->stopped_ns), why_stopped(&model->replay->header));
    if (progress->finished == FINISHED_AT_EXEC)
        verdict_note(verdict,
                     "The process went on to another program by exec, where this trace ends.");
    if (model->replay->state == STATE_RUNNING)
        verdict_note(verdict, "Partial: the program is still running.");
    else if (model->replay->state == STATE_ENDED_EARLY)
        verdict_note(verdict, "Partial: the process ended without running its exit handlers.%s",
                     what_was_unwritten(model));
    if (model->replay->state == STATE_ENDED_EARLY && progress->lacks_ring)
        verdict_note(verdict, "No hidden .ring file lies beside the trace, so all records of its "
                              "last 0.1 s may be missing.");
}

static void note_window(struct verdict *verdict, const struct model *model)
{
    uint64_t inside = replay_wall_ns(model->replay), outside = since(inside, model->replay->end_ns);
    bool is_cut = model->replay->coverage.cut.range || model->replay->coverage.cut.from ||
                  model->replay->coverage.cut.to != UINT64_MAX;

    if (outside < inside / 10)
        verdict_note(verdict, "%s of the run's %s %s.", TIME(outside), TIME(model->replay->end_ns),
                     is_cut ? "is outside the cut" : "was not recorded");
    else
        verdict_note(verdict, "Only %s of the run's %s %s.%s", TIME(inside),
                     TIME(model->replay->end_ns), is_cut ? "is inside the cut" : "was recorded",
                     inside ? "" : " The window never opened.");
}

static void note_losses(struct verdict *verdict, const struct model *model)
{
    const struct trace_progress *progress = &model->replay->header.progress;
    const char *unfinished = catalog_string(&model->replay->catalog, progress->unfinished_name);
    uint64_t missing = replay_missing_launches(model->replay);

    if (replay_lost_records(model->replay))
        verdict_note(
            verdict,
            "%s records were lost: %s of allocations, %s of GPU work, %s of unified memory, "
            "%s others. Figures marked * are affected.",
            COUNT(replay_lost_records(model->replay)), COUNT(progress->lost[LOSS_MEMORY]),
            COUNT(progress->lost[LOSS_GPU]), COUNT(progress->lost[LOSS_UVM]),
            COUNT(progress->lost[LOSS_OTHER]));
    if (missing && !replay_saw_gpu(model->replay) && replay_is_complete(model->replay) &&
        !replay_measured(model->replay, MEASURED_BY_EVENTS) && !model->replay->stepped_aside_ns &&
        !model->replay->gpu_fault && missing > 1)
        verdict_note(verdict,
                     "CUPTI gave no record for any of %s launches, so GPU time is not measured. "
                     "Another tool may have been using it, or the kernels never finished.",
                     COUNT(missing));
    else if (missing)
        verdict_note(verdict, "%s of %s launches %s no record.", COUNT(missing),
                     COUNT(progress->launches), missing == 1 ? "has" : "have");
    if (missing && unfinished && !model->replay->is_cut_short && !model->replay->damage &&
        !progress->stopped)
        verdict_note(verdict, "Kernel %s, launched at %s, %s.",
                     kernels_find(&model->replay->kernels, progress->unfinished_name)->short_name,
                     TIME(progress->unfinished_ns),
                     model->replay->gpu_fault ? "is the first that has none"
                                              : "was still running or queued");
}

static void note_children(struct verdict *verdict, const struct model *model)
{
    if (model->replay->parent_kernel)
        verdict_note(verdict,
                     "Kernel %s can launch work from the GPU, which CUPTI does not record. Figures "
                     "marked * leave that work out: its time shows as the GPU idling and the host "
                     "waiting, so idle time is not judged.",
                     model->replay->parent_kernel->short_name);
}

static void note_abandoned(struct verdict *verdict, const struct model *model)
{
    size_t count = model->ranges.abandoned.count;

    if (count)
        verdict_note(
            verdict, "NVTX range %s%s never ended, so the table of ranges leaves %s out.",
            model->ranges.abandoned.at[0],
            count > 1 ? arena_format(&model->replay->arena, " and %s more", COUNT(count - 1)) : "",
            count > 1 ? "them" : "it");
}

static const char *opening_of(uint64_t note_kind)
{
    switch (note_kind) {
#define SAMPLE_SOURCE(name, needs_cupti, note, record, opening, ...)                               \
    case note:                                                                                     \
        return opening;
#include "common/trace/sample_sources.def"
    case NOTE_PRODUCTS_MISSING:
        return "Not all products are listed";
    default:
        return "Note";
    }
}

static void note_recorded(struct verdict *verdict, const struct model *model,
                          const struct record_note *note)
{
    const char *text =
        catalog_string_or(&model->replay->catalog, note->text, "no reason was recorded");
    bool has_events = replay_measured(model->replay, MEASURED_BY_EVENTS);

    if (note->kind == NOTE_NO_GPU_ACTIVITY && has_events)
        verdict_note(verdict, "GPU work was recorded as with --light%s: %s.",
                     replay_measured(model->replay, MEASURED_UVM)
                         ? ""
                         : ", and unified memory was not measured",
                     text);
    else if (note->kind == NOTE_STEPPED_ASIDE && has_events)
        verdict_note(verdict,
                     "From %s on, GPU work was recorded as with --light, and unified memory was "
                     "not measured: %s.",
                     TIME(note->time), text);
    else if (note->kind == NOTE_NO_GPU_ACTIVITY)
        verdict_note(verdict, "%s not measured: %s.",
                     replay_measured(model->replay, MEASURED_UVM)
                         ? "Kernels and copies were"
                         : "Kernels, copies and unified memory were",
                     text);
    else if (note->kind == NOTE_NO_UVM)
        verdict_note(verdict, "Unified-memory traffic was not measured: %s.", text);
    else if (note->kind == NOTE_STEPPED_ASIDE)
        verdict_note(verdict, "GPU activity is missing from %s on: %s. Allocations are complete.",
                     TIME(note->time), text);
    else if (note->kind == NOTE_GPU_FAULT)
        verdict_note(verdict,
                     "The GPU faulted: a call returned %s at %s, and that context can do no more "
                     "work. compute-sanitizer can find the cause.",
                     text, TIME(note->time));
    else
        verdict_note(verdict, "%s: %s.", opening_of(note->kind), text);
}

static void note_missing_lines(struct verdict *verdict, const struct model *model)
{
    bool host = debug_info_is_missed(model), device = false;

    VEC_EACH(kernel, model->stalls.by_kernel)
        if (*kernel)
            VEC_EACH(place, (*kernel)->places)
                device |= !(*place)->file && (*kernel)->samples > model->stalls.samples / 10;
    VEC_EACH(warning, model->replay->lines.resolver.warnings)
        verdict_note(verdict, "Warning: %s.", *warning);
    if (host && !model->replay->lines.resolver.warnings.count)
        verdict_note(verdict, "For source lines, build with -g; it does not slow the program.");
    if (device)
        verdict_note(verdict, "For source lines inside kernels, build with nvcc -lineinfo.");
}

static void note_samples(struct verdict *verdict, const struct model *model)
{
    if (model->stalls.has_overflowed)
        verdict_note(verdict, "The sample buffer overflowed, so some samples are missing; raise "
                              "--sample-period.");
    if (model->stalls.samples && model->replay->coverage.is_limited)
        verdict_note(verdict, "Samples carry no time, so they cover the whole run.");
}

/* The allocator that held most of the GPU's peak, or a tenth beside a seen one; or NULL. */
static const char *unseen_allocator(const struct model *model)
{
    uint64_t peak = model->memory.totals[MEMORY_DEVICE].peak_bytes;

    for (size_t i = 0; i < ALLOCATORS; i++)
        if (!model->segments.of[i].is_seen &&
            model->segments.of[i].peak_bytes > peak / (model->tensors.lines.count ? 10 : 2))
            return allocator_names[i];
    return NULL;
}

static void note_unseen_allocator(struct verdict *verdict, const struct model *model)
{
    if (model->tensors.lines.count && unseen_allocator(model))
        verdict_note(
            verdict,
            "Tensors leave out %s's: this version or setting of its allocator is not seen into.",
            unseen_allocator(model));
}

static void note_failure(struct verdict *verdict, const struct model *model)
{
    const struct trace_progress *progress = &model->replay->header.progress;
    uint64_t hits = allocator_pool_summary(&model->allocator).hits;
    /* Being stopped from outside is not the program failing. */
    bool was_stopped = progress->ending == ENDING_SIGNAL &&
                       (progress->ending_code == SIGKILL || progress->ending_code == SIGTERM ||
                        progress->ending_code == SIGINT || progress->ending_code == SIGHUP ||
                        progress->ending_code == SIGPIPE);

    /* Running out of memory explains a failure, and the pool gives all its blocks back first. */
    if (model->memory.shortages.count || model->tensors.failures)
        return;
    if (progress->ending == ENDING_UNKNOWN || !progress->ending_code || was_stopped)
        return;
    if (unseen_allocator(model) && !model->tensors.lines.count)
        verdict_note(
            verdict,
            "The program failed. If it ran out of memory inside %s, no finding can say so: "
            "this version or setting of its allocator is not seen into.",
            unseen_allocator(model));
    else if (hits)
        verdict_note(
            verdict,
            "The program failed after the pool had reused %s block%s. If it uses a block after "
            "freeing it, or passes alone, try --no-pool.",
            COUNT(hits), PLURAL(hits));
}

void notes_write(struct verdict *verdict, const struct model *model)
{
    if (model->replay->header.identity.options & TRACE_SIMULATED)
        verdict_note(verdict,
                     "Simulated run: the driver is a simulation, so its times are not a GPU's.");
    note_ending(verdict, model);
    if (model->replay->digested_ns)
        note_digest(verdict, model);
    if (model->replay->coverage.is_limited)
        note_window(verdict, model);
    note_losses(verdict, model);
    note_children(verdict, model);
    note_abandoned(verdict, model);
    VEC_EACH(note, model->replay->recorded_notes)
        note_recorded(verdict, model, note);
    gpu_notes_write(verdict, model);
    cost_notes_write(verdict, model);
    product_notes_write(verdict, model);
    note_samples(verdict, model);
    note_unseen_allocator(verdict, model);
    note_failure(verdict, model);
    note_missing_lines(verdict, model);
}
