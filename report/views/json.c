/* The report as JSON: everything that the text shows, uncut. */
#include "report/util/json.h"
#include "report/views/views.h"

enum { JSON_FORMAT = 1, INDENTED_DEPTH = 4 };

static void write_stack(struct json *json, const char *key, const struct stack *stack)
{
    json_open(json, key, '[');
    for (size_t i = 0; stack && i < stack->frames.list.count; i++) {
        const struct frame *frame = stack->frames.list.at[i];

        json_open(json, NULL, '{');
        json_text(json, "function", frame->function);
        json_text(json, "file", frame->file);
        json_maybe(json, "line", frame->file, frame->line);
        json_text(json, "module", frame->module);
        json_maybe(json, "offset", !frame->is_script, frame->offset);
        json_flag(json, "inlined", frame->is_inlined);
        json_flag(json, "user", frame->owner == OWNER_USER && !frame_is_entry_point(frame));
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void write_cell(struct json *json, const char *key, const struct cell *cell, enum unit unit)
{
    if (!cell->is_known)
        json_null(json, key);
    else if (unit == AS_TEXT)
        json_text(json, key, cell->text);
    else if (unit == AS_STACK)
        write_stack(json, key, cell->stack);
    else if (unit == AS_FLAG)
        json_flag(json, key, cell->number);
    else if (unit == AS_SHARE || unit == AS_RATE || unit == AS_REAL)
        json_real(json, key, cell->real);
    else
        json_number(json, key, cell->number);
}

static size_t group_length(const struct column *column)
{
    const char *dot = column->key ? strchr(column->key, '.') : NULL;

    return dot ? (size_t)(dot - column->key) : 0;
}

/* Neighbouring "a.b" columns make one object, which is null if they were not measured. */
static size_t write_group(struct json *json, const struct table *table, const struct row *row,
                          size_t first)
{
    size_t length = group_length(&table->columns[first]), end = first;
    const char *key = arena_text(table->arena, table->columns[first].key, length);

    while (end < table->column_count && group_length(&table->columns[end]) == length)
        end++;
    if (!row->cells[first].is_known) {
        json_null(json, key);
        return end;
    }
    json_open(json, key, '{');
    for (size_t i = first; i < end; i++)
        write_cell(json, table->columns[i].key + length + 1, &row->cells[i],
                   table->columns[i].unit);
    json_close(json, '}');
    return end;
}

static void write_row(struct json *json, const struct table *table, const struct row *row)
{
    bool is_keyed = table->section->flags & KEYED;

    json_open(json, is_keyed ? row->cells[0].text : NULL, '{');
    for (size_t i = is_keyed; i < table->column_count; i++) {
        const char *key = table->columns[i].key;

        if (key && strchr(key, '.'))
            i = write_group(json, table, row, i) - 1;
        else if (key)
            write_cell(json, key, &row->cells[i], table->columns[i].unit);
    }
    json_close(json, '}');
}

static void write_pool_totals(struct json *json, const struct profile *profile)
{
    struct pool_summary pool = allocator_pool_summary(&profile->model.allocator);

    json_flag(json, "enabled", profile->replay->header.identity.pooled);
    json_number(json, "hits", pool.hits);
    json_number(json, "misses", pool.misses);
    json_number(json, "estimated_saved_ns", pool.saved_ns);
    json_number(json, "least_saved_ns", pool.least_saved_ns);
    json_number(json, "most_saved_ns", pool.most_saved_ns);
}

static void write_texts(struct json *json, const char *key, const char *const *texts, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, texts[i]);
    json_close(json, ']');
}

static void write_tables(struct json *json, const struct view *view, struct profile *profile,
                         struct job *job)
{
    struct arena arena = {0};
    VEC(const char *) incomplete = {0}, estimated = {0};

    for (const struct section *section = section_table; section->name; section++) {
        if (!section->of_job != !job || (view->sections.count && !view_asked_for(view, section)))
            continue;

        struct table table = table_build(&arena, section, profile, job);
        bool is_keyed = section->flags & KEYED;

        if (!table.is_measured) {
            json_null(json, section->key);
            continue;
        }
        json_open(json, section->key, is_keyed ? '{' : '[');
        if (profile && section->of_process == table_pool)
            write_pool_totals(json, profile);
        VEC_EACH(row, table.rows)
            write_row(json, &table, row);
        json_close(json, is_keyed ? '}' : ']');
        if (table.is_incomplete)
            VEC_PUSH(&arena, incomplete, section->key);
        if (table.is_estimated)
            VEC_PUSH(&arena, estimated, section->key);
    }
    write_texts(json, "incomplete", incomplete.at, incomplete.count);
    write_texts(json, "estimated", estimated.at, estimated.count);
    arena_free(&arena);
}

static void write_uvm(struct json *json, const char *key, const struct profile *profile,
                      const struct uvm_totals *uvm)
{
    if (!replay_measured(profile->replay, MEASURED_UVM)) {
        json_null(json, key);
        return;
    }
    json_open(json, key, '{');
    json_number(json, "htod_bytes", uvm->bytes[UVM_HTOD]);
    json_number(json, "dtoh_bytes", uvm->bytes[UVM_DTOH]);
    json_number(json, "dtod_bytes", uvm->bytes[UVM_DTOD]);
    json_number(json, "cpu_faults", uvm->cpu_faults);
    json_number(json, "gpu_fault_groups", uvm->gpu_fault_groups);
    json_close(json, '}');
}

static void write_time(struct json *json, const struct profile *profile)
{
    const struct startup *startup = &profile->model.startup;
    bool has_gpu = replay_saw_gpu(profile->replay);

    json_open(json, "time", '{');
    json_number(json, "run_ns", profile->replay->end_ns);
    json_number(json, "wall_ns", replay_wall_ns(profile->replay));
    json_number(json, "startup_ns", model_startup_ns(&profile->model));
    json_number(json, "before_cuda_ns", startup->before_ns);
    json_number(json, "driver_ns", startup->ns[SPAN_DRIVER]);
    json_number(json, "context_ns", startup->ns[SPAN_CONTEXT]);
    json_number(json, "load_ns", startup->ns[SPAN_LOAD]);
    json_maybe(json, "jit_ns", replay_measured(profile->replay, MEASURED_GPU),
               startup->ns[SPAN_JIT]);
    json_maybe(json, "gpu_busy_ns", has_gpu, profile->replay->timelines.any.busy_ns);
    json_maybe(json, "gpu_idle_ns", has_gpu,
               since(profile->replay->timelines.any.busy_ns, replay_wall_ns(profile->replay)));
    json_maybe(json, "host_waiting_ns", replay_measured(profile->replay, MEASURED_CALLS),
               profile->model.waits.ns);
    json_number(json, "cuprof_ns", startup_own_ns(&profile->model.startup, profile->replay));
    json_close(json, '}');
}

static void write_steps(struct json *json, const struct steps *steps)
{
    if (!steps->count) {
        json_null(json, "steps");
        return;
    }
    json_open(json, "steps", '{');
    json_number(json, "count", steps->count);
    json_number(json, "start_ns", steps->start_ns);
    json_number(json, "end_ns", steps->end_ns);
    json_number(json, "median_ns", steps->median_ns);
    json_real(json, "gpu_busy_share", steps->gpu_busy_share);
    json_text(json, "marked_by", steps->marked_by);
    json_close(json, '}');
}

static void write_sampling(struct json *json, const struct profile *profile)
{
    if (!replay_measured(profile->replay, MEASURED_SAMPLES)) {
        json_null(json, "sampling");
        return;
    }
    json_open(json, "sampling", '{');
    json_number(json, "samples", profile->model.stalls.samples);
    json_number(json, "dropped", profile->model.stalls.dropped);
    json_maybe(json, "period_cycles", profile->model.stalls.period, profile->model.stalls.period);
    json_close(json, '}');
}

static void write_process(struct json *json, const struct view *view, struct profile *profile)
{
    const struct trace_identity *identity = &profile->replay->header.identity;
    const struct trace_progress *progress = &profile->replay->header.progress;
    uint64_t missing = replay_missing_launches(profile->replay);

    json_open(json, NULL, '{');
    json_text(json, "program", identity->program);
    json_number(json, "pid", identity->pid);
    json_maybe(json, "rank", identity->rank >= 0, (uint32_t)identity->rank);
    json_text(json, "host", identity->host);
    json_text(json, "trace", profile->replay->path);
    json_number(json, "level", identity->level);
    json_flag(json, "deep", identity->options & TRACE_DEEP);
    json_flag(json, "simulated", identity->options & TRACE_SIMULATED);
    json_flag(json, "complete", replay_is_complete(profile->replay));
    json_flag(json, "running", profile->replay->state == STATE_RUNNING);
    json_flag(json, "windowed", profile->replay->coverage.is_limited);
    json_maybe(json, "exit_status", progress->ending == ENDING_EXIT, progress->ending_code);
    json_maybe(json, "signal", progress->ending == ENDING_SIGNAL, progress->ending_code);
    json_number(json, "records", profile->replay->events);
    json_number(json, "lost_records", replay_lost_records(profile->replay));
    json_maybe(json, "launches_without_record", replay_measured(profile->replay, MEASURED_GPU),
               missing);
    json_text(json, "unfinished_kernel",
              missing ? catalog_string(&profile->replay->catalog, progress->unfinished_name)
                      : NULL);
    json_text(json, "gpu_fault", profile->replay->gpu_fault);
    json_maybe(json, "gpu_missing_from_ns", profile->replay->stepped_aside_ns,
               profile->replay->stepped_aside_ns);
    json_number(json, "suppressed_findings", profile->verdict.suppressed);
    write_texts(json, "notes", profile->verdict.notes.at, profile->verdict.notes.count);
    write_time(json, profile);
    write_steps(json, &profile->model.steps);
    write_uvm(json, "uvm", profile, &profile->model.unified.totals);
    write_uvm(json, "pool_uvm", profile, &profile->model.unified.by_pool);
    write_sampling(json, profile);
    write_tables(json, view, profile, NULL);
    json_close(json, '}');
}

static void write_job(struct json *json, const struct view *view, struct job *job)
{
    json_open(json, "job", '{');
    json_maybe(json, "size", job->ranks, job->ranks);
    json_open(json, "missing_ranks", '[');
    VEC_EACH(rank, job->missing)
        json_number(json, NULL, *rank);
    json_close(json, ']');
    json_maybe(json, "awaited_rank",
               job->awaited && job->awaited->replay->header.identity.rank >= 0,
               job->awaited ? (uint32_t)job->awaited->replay->header.identity.rank : 0);
    write_texts(json, "remarks", job->remarks.at, job->remarks.count);
    write_tables(json, view, NULL, job);
    json_close(json, '}');
}

void view_json(const struct view *view, struct run *run)
{
    struct json json = {view->out, .indented_depth = INDENTED_DEPTH};
    struct job job;

    job_build(&job, run);
    json_open(&json, NULL, '{');
    json_number(&json, "format", JSON_FORMAT);
    json_open(&json, "processes", '[');
    VEC_EACH(profile, run->profiles)
        write_process(&json, view, *profile);
    json_close(&json, ']');
    if (view_is_job(view, &job))
        write_job(&json, view, &job);
    else
        json_null(&json, "job");
    json_close(&json, '}');
    job_free(&job);
}
