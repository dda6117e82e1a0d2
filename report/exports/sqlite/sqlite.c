/* A database with a row for each event, and every section. docs/exports.md describes the tables. */
#include "report/exports/exports.h"
#include "report/exports/sqlite/sections.h"
#include "report/views/events.h"

#include <stdlib.h>

enum sql_table { ALLOCATIONS, FREES, NAMES, KERNELS, COPIES, CALLS, UVM, RANGES, SAMPLES, TABLES };

/* Every table starts with `process`. Stack ids are unique within a process. */
static const struct {
    const char *name, *columns;
} schema[TABLES] = {
    {"allocations", "time_ns INT, duration_ns INT, address INT, bytes INT, memory TEXT, call TEXT, "
                    "device INT, thread INT, pool_hit INT, site TEXT, stack INT"},
    {"frees", "time_ns INT, duration_ns INT, address INT, bytes INT, allocated_ns INT, thread INT, "
              "kept INT, site TEXT"},
    {"names", "time_ns INT, address INT, allocated_ns INT, name TEXT"},
    {"kernels", "start_ns INT, duration_ns INT, name TEXT, device INT, context INT, stream INT, "
                "correlation INT, grid_x INT, grid_y INT, grid_z INT, "
                "block_x INT, block_y INT, block_z INT, static_shared INT, dynamic_shared INT, "
                "registers INT, in_graph INT, range_path TEXT, stack INT, estimated INT"},
    {"copies",
     "start_ns INT, duration_ns INT, direction TEXT, bytes INT, count INT, host_memory TEXT, "
     "device INT, stream INT, correlation INT, range_path TEXT, site TEXT, stack INT, "
     "estimated INT"},
    {"calls", "start_ns INT, duration_ns INT, call TEXT, thread INT, site TEXT, stack INT"},
    {"uvm", "start_ns INT, duration_ns INT, kind TEXT, address INT, bytes INT, faults INT, "
            "pool_bytes INT, cause TEXT, host_code TEXT, site TEXT, stack INT"},
    {"ranges", "time_ns INT, is_end INT, thread INT, path TEXT"},
    {"samples", "kernel TEXT, offset INT, file TEXT, line INT, reason TEXT, samples INT"},
};

struct sql_export {
    struct database database;
    sqlite3_stmt *insert[TABLES];
    struct sql_sections sections;
    uint64_t pool_bytes;
    struct arena arena;
    VEC(struct exported_process {
        uint64_t checksum; /* of its identity */
        uint64_t stacks;
    })
    processes; /* their sections wait for what the job adds to them */
};

#define INSERT(sql, table, ...) database_insert(&(sql)->database, (sql)->insert[table], __VA_ARGS__)

static uint64_t bit(bool value)
{
    return value;
}

static const char *scope_label(struct profile *profile, uint64_t id)
{
    const struct scope *scope = scopes_find(&profile->replay->scopes, id);

    return scope ? scope->label : NULL;
}

static const char *line_label(struct profile *profile, uint64_t stack)
{
    return stack ? replay_stack(profile->replay, stack)->line->label : NULL;
}

static void insert_work(struct sql_export *sql, struct profile *profile, const struct record *event)
{
    const struct record_kernel *k = &event->kernel;
    const struct record_copy *c = &event->copy;
    bool is_kernel = event->type == RECORD_KERNEL;
    const struct record_queue *q =
        &catalog_get(&profile->replay->catalog, RECORD_QUEUE, is_kernel ? k->queue : c->queue)
             ->queue;

    if (!is_kernel) {
        INSERT(sql, COPIES, "iitiitiiittni", c->time, c->duration, direction_names[c->direction],
               c->bytes, larger(c->count, 1), host_memory_names[c->host], q->device, q->stream,
               c->correlation, scope_label(profile, c->scope), line_label(profile, c->stack),
               c->stack, bit(c->flags & WORK_ESTIMATED));
        return;
    }

    const struct shape *shape = kernels_shape(&profile->replay->kernels, k->shape);
    const struct record_shape *s = shape->record;

    INSERT(sql, KERNELS, "iitiiiiiiiiiiiiiitni", k->time, k->duration, shape->kernel->name,
           q->device, q->context, q->stream, k->correlation, s->grid[0], s->grid[1], s->grid[2],
           s->block[0], s->block[1], s->block[2], s->static_shared, s->dynamic_shared, s->registers,
           bit(k->flags & WORK_IN_GRAPH), scope_label(profile, k->scope), k->stack,
           bit(k->flags & WORK_ESTIMATED));
}

static void insert_uvm(struct sql_export *sql, struct profile *profile,
                       const struct record_uvm *uvm, const struct allocation *allocation)
{
    bool is_fault = uvm->kind > UVM_DTOD;
    uint64_t pool_bytes = uvm_moved(&profile->model.unified.by_pool) - sql->pool_bytes;

    sql->pool_bytes += pool_bytes;
    INSERT(sql, UVM, "iitiiiitttn", uvm->time, uvm->duration, uvm_names[uvm->kind], uvm->address,
           is_fault ? 0 : uvm->value - pool_bytes, is_fault ? uvm->value : 0, pool_bytes,
           is_fault ? NULL : cause_names[uvm->cause], unified_fault_label(profile->replay, uvm),
           allocation ? allocation->site->label : NULL, allocation ? allocation->stack->id : 0);
}

static void insert_samples(struct sql_export *sql, struct profile *profile,
                           const struct record_samples *samples)
{
    const struct catalog *catalog = &profile->replay->catalog;
    const struct record_instruction *place =
        &catalog_get(catalog, RECORD_INSTRUCTION, samples->instruction)->instruction;

    INSERT(sql, SAMPLES, "titnti", kernels_find(&profile->replay->kernels, place->function)->name,
           place->offset, catalog_string(catalog, place->file), place->line,
           catalog_string(catalog, samples->reason), samples->count);
}

static void observe(void *context, struct profile *profile, const struct record *event,
                    const struct allocation *allocation)
{
    struct sql_export *sql = ((struct export *)context)->state;
    const struct record_alloc *a = &event->alloc;
    const struct record_free *f = &event->free;
    const struct record_call *c = &event->call;

    if (event->type == RECORD_SAMPLES)
        insert_samples(sql, profile, &event->samples);
    if (!event_is_counted(profile, event))
        return;
    if (event->type == RECORD_KERNEL || event->type == RECORD_COPY)
        insert_work(sql, profile, event);
    else if (event->type == RECORD_UVM)
        insert_uvm(sql, profile, &event->uvm, allocation);
    else if (event->type == RECORD_ALLOC)
        INSERT(sql, ALLOCATIONS, "iiiittiiitn", a->time, a->duration, a->address, a->bytes,
               memory_names[a->memory], api_names[a->api], a->device, a->thread,
               bit(a->flags & BLOCK_HIT), allocation->site->label, a->stack);
    else if (event->type == RECORD_FREE && allocation)
        INSERT(sql, FREES, "iiiiiiit", f->time, f->duration, f->address, allocation->bytes,
               allocation->time, f->thread, bit(allocation->is_kept), allocation->site->label);
    else if (event->type == RECORD_NAME && allocation)
        INSERT(sql, NAMES, "iiit", event->time, allocation->address, allocation->time,
               allocation->site->name);
    else if (event->type == RECORD_CALL)
        INSERT(sql, CALLS, "iititn", c->time, c->duration, calls_name(profile->replay, c),
               c->thread, line_label(profile, c->stack), c->stack);
    else if (event->type == RECORD_RANGE)
        INSERT(sql, RANGES, "iiit", event->time, event->range.is_end, event->range.thread,
               scope_label(profile, event->range.scope));
}

static void begin_process(struct export *export, struct profile *profile)
{
    struct sql_export *sql = export->state;

    (void)profile;
    sql->database.process = export->process;
    sql->database.stacks = sql->pool_bytes = 0;
}

static void end_process(struct export *export, struct profile *profile)
{
    struct sql_export *sql = export->state;

    for (uint64_t id = 1; id <= profile->replay->catalog.stacks.count; id++) {
        const struct stack *stack = lines_known_stack(&profile->replay->lines, id);

        if (stack)
            database_insert_stack(&sql->database, id, stack);
    }
    VEC_PUSH(
        &sql->arena, sql->processes,
        (struct exported_process){profile->replay->header.identity.checksum, sql->database.stacks});
}

static void write_processes(struct sql_export *sql, struct job *job)
{
    struct map ranks = {0};

    VEC_EACH(each, job->processes) {
        const struct rank *rank = *each;
        const struct trace_header *header =
            rank->source ? rank->source->header : &rank->profile->replay->header;
        uint64_t checksum = header ? header->identity.checksum : 0;

        *map_slot(&ranks, &sql->arena, &checksum, sizeof checksum) = *each;
    }
    VEC_EACH(process, sql->processes) {
        struct rank *rank = map_find(&ranks, &process->checksum, sizeof process->checksum);
        const struct profile *profile = rank ? job_profile(job, rank) : NULL;

        if (!profile)
            continue;
        sql->database.process = (size_t)(process - sql->processes.at) + 1;
        sql->database.stacks = process->stacks;
        sql_sections_write(&sql->sections, &sql->database, profile, NULL);
        job_release_profile(job, rank);
    }
}

static bool end(struct export *export)
{
    struct sql_export *sql = export->state;

    if (export->run->profiles.count) {
        struct job job;

        job_build(&job, export->run);
        write_processes(sql, &job);
        sql->database.process = sql->database.stacks = 0;
        sql_sections_write(&sql->sections, &sql->database, NULL, &job);
        job_free(&job);
    }

    bool ok = database_close(&sql->database);

    arena_free(&sql->arena);
    free(sql);
    return ok;
}

static bool begin(struct export *export)
{
    struct sql_export *sql = export->state = checked_realloc(NULL, 1, sizeof *sql);

    *sql = (struct sql_export){0};
    database_open(&sql->database, export->output.draft);
    for (int table = 0; table < TABLES; table++)
        sql->insert[table] =
            database_create(&sql->database, schema[table].name, schema[table].columns);
    sql_sections_begin(&sql->sections, &sql->database);
    return !sql->database.has_failed || end(export);
}

const struct exporter sqlite_exporter = {
    .needs_file = true,
    .needs_job = true,
    .begin = begin,
    .begin_process = begin_process,
    .observe = observe,
    .end_process = end_process,
    .end = end,
};
