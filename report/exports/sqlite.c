/* A database with one row per event. docs/exports.md describes the tables. */
#include "report/exports/exports.h"
#include "report/util/escape.h"
#include "report/views/events.h"

#include <sqlite3.h>
#include <stdlib.h>

enum sql_table {
    PROCESSES,
    NOTES,
    FRAMES,
    ALLOCATIONS,
    FREES,
    NAMES,
    KERNELS,
    COPIES,
    CALLS,
    UVM,
    RANGES,
    SAMPLES,
    FINDINGS,
    TABLES
};

/* Every table starts with `process`. Stack ids are unique within a process. */
static const struct {
    const char *name, *columns;
} schema[TABLES] = {
    {"processes", "program TEXT, pid INT, rank INT, host TEXT, started_unix_ns INT, wall_ns INT, "
                  "complete INT, simulated INT, lost_records INT"},
    {"notes", "note TEXT"},
    {"frames",
     "stack INT, depth INT, function TEXT, file TEXT, line INT, module TEXT, is_site INT"},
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
    {"findings", "rule TEXT, count INT, bytes INT, saving_ns INT, title TEXT, evidence TEXT, "
                 "advice TEXT, stack INT"},
};

struct database {
    sqlite3 *db;
    sqlite3_stmt *insert[TABLES];
    uint64_t process, pool_bytes;
    bool has_failed;
};

/* `types` has a letter for each value: i an integer, n one that is NULL when 0, t text or NULL. */
static void insert(struct database *database, enum sql_table table, const char *types, ...)
{
    sqlite3_stmt *statement = database->insert[table];
    va_list values;

    va_start(values, types);
    sqlite3_bind_int64(statement, 1, (sqlite3_int64)database->process);
    for (int column = 2; *types; types++, column++) {
        const char *words = *types == 't' ? va_arg(values, const char *) : NULL;
        uint64_t value = *types == 't' ? 0 : va_arg(values, uint64_t);

        if (words)
            sqlite3_bind_text(statement, column, escape_copy(words, FOR_UTF8), -1, free);
        else if (value || *types == 'i')
            sqlite3_bind_int64(statement, column, (sqlite3_int64)value);
        else
            sqlite3_bind_null(statement, column);
    }
    va_end(values);
    if (!database->has_failed && sqlite3_step(statement) != SQLITE_DONE) {
        complain("cannot write the database: %s", sqlite3_errmsg(database->db));
        database->has_failed = true;
    }
    sqlite3_reset(statement);
}

static uint64_t flag(bool value)
{
    return value;
}

static const char *scope_label(struct profile *profile, uint64_t id)
{
    const struct scope *scope = scopes_find(&profile->replay->scopes, id);

    return scope ? scope->label : NULL;
}

static const char *site_label(struct profile *profile, uint64_t stack)
{
    return stack ? replay_stack(profile->replay, stack)->line->label : NULL;
}

static void insert_work(struct database *database, struct profile *profile,
                        const struct record *event)
{
    const struct record_kernel *k = &event->kernel;
    const struct record_copy *c = &event->copy;
    bool is_kernel = event->type == RECORD_KERNEL;
    const struct record_queue *q =
        &catalog_get(&profile->replay->catalog, RECORD_QUEUE, is_kernel ? k->queue : c->queue)
             ->queue;

    if (!is_kernel) {
        insert(database, COPIES, "iitiitiiittni", c->time, c->duration,
               direction_names[c->direction], c->bytes, larger(c->count, 1),
               host_memory_names[c->host], q->device, q->stream, c->correlation,
               scope_label(profile, c->scope), site_label(profile, c->stack), c->stack,
               flag(c->flags & WORK_ESTIMATED));
        return;
    }

    const struct shape *shape = kernels_shape(&profile->replay->kernels, k->shape);
    const struct record_shape *s = shape->record;

    insert(database, KERNELS, "iitiiiiiiiiiiiiiitni", k->time, k->duration, shape->kernel->name,
           q->device, q->context, q->stream, k->correlation, s->grid[0], s->grid[1], s->grid[2],
           s->block[0], s->block[1], s->block[2], s->static_shared, s->dynamic_shared, s->registers,
           flag(k->flags & WORK_IN_GRAPH), scope_label(profile, k->scope), k->stack,
           flag(k->flags & WORK_ESTIMATED));
}

static void insert_uvm(struct database *database, struct profile *profile,
                       const struct record_uvm *uvm, const struct allocation *allocation)
{
    bool is_fault = uvm->kind > UVM_DTOD;
    uint64_t pool_bytes = uvm_moved(&profile->model.unified.by_pool) - database->pool_bytes;

    database->pool_bytes += pool_bytes;
    insert(database, UVM, "iitiiiitttn", uvm->time, uvm->duration, uvm_names[uvm->kind],
           uvm->address, is_fault ? 0 : uvm->value - pool_bytes, is_fault ? uvm->value : 0,
           pool_bytes, is_fault ? NULL : cause_names[uvm->cause],
           unified_fault_label(profile->replay, uvm), allocation ? allocation->site->label : NULL,
           allocation ? allocation->stack->id : 0);
}

static void insert_samples(struct database *database, struct profile *profile,
                           const struct record_samples *samples)
{
    const struct catalog *catalog = &profile->replay->catalog;
    const struct record_instruction *place =
        &catalog_get(catalog, RECORD_INSTRUCTION, samples->instruction)->instruction;

    insert(database, SAMPLES, "titnti",
           kernels_find(&profile->replay->kernels, place->function)->name, place->offset,
           catalog_string(catalog, place->file), place->line,
           catalog_string(catalog, samples->reason), samples->count);
}

static void observe(void *context, struct profile *profile, const struct record *event,
                    const struct allocation *allocation)
{
    struct database *database = ((struct export *)context)->state;
    const struct record_alloc *a = &event->alloc;
    const struct record_free *f = &event->free;
    const struct record_call *c = &event->call;

    if (event->type == RECORD_SAMPLES)
        insert_samples(database, profile, &event->samples);
    if (!event_is_counted(profile, event))
        return;
    if (event->type == RECORD_KERNEL || event->type == RECORD_COPY)
        insert_work(database, profile, event);
    else if (event->type == RECORD_UVM)
        insert_uvm(database, profile, &event->uvm, allocation);
    else if (event->type == RECORD_ALLOC)
        insert(database, ALLOCATIONS, "iiiittiiitn", a->time, a->duration, a->address, a->bytes,
               memory_names[a->memory], api_names[a->api], a->device, a->thread,
               flag(a->flags & BLOCK_HIT), allocation->site->label, a->stack);
    else if (event->type == RECORD_FREE && allocation)
        insert(database, FREES, "iiiiiiit", f->time, f->duration, f->address, allocation->bytes,
               allocation->time, f->thread, flag(allocation->is_kept), allocation->site->label);
    else if (event->type == RECORD_NAME && allocation)
        insert(database, NAMES, "iiit", event->time, allocation->address, allocation->time,
               allocation->site->name);
    else if (event->type == RECORD_CALL)
        insert(database, CALLS, "iititn", c->time, c->duration, calls_name(profile->replay, c),
               c->thread, site_label(profile, c->stack), c->stack);
    else if (event->type == RECORD_RANGE)
        insert(database, RANGES, "iiit", event->time, event->range.is_end, event->range.thread,
               scope_label(profile, event->range.scope));
}

static void begin_process(struct export *export, struct profile *profile)
{
    struct database *database = export->state;

    (void)profile;
    database->process = export->process;
    database->pool_bytes = 0;
}

static void end_process(struct export *export, struct profile *profile)
{
    struct database *database = export->state;
    const struct trace_identity *identity = &profile->replay->header.identity;

    insert(database, PROCESSES, identity->rank < 0 ? "tintiiiii" : "tiitiiiii", identity->program,
           (uint64_t)identity->pid, (uint64_t)(identity->rank < 0 ? 0 : identity->rank),
           identity->host, identity->started_unix_ns, replay_wall_ns(profile->replay),
           flag(replay_is_complete(profile->replay)), flag(identity->options & TRACE_SIMULATED),
           replay_lost_records(profile->replay));
    VEC_EACH(note, profile->verdict.notes)
        insert(database, NOTES, "t", *note);
    VEC_EACH(f, profile->verdict.findings)
        insert(database, FINDINGS, "tiintttn", f->rule, f->count, f->bytes, f->saving_ns, f->title,
               f->evidence, f->advice, f->stack ? f->stack->id : 0);
    for (uint64_t id = 1; id <= profile->replay->catalog.by_type[RECORD_STACK].count; id++) {
        const struct stack *stack = lines_known_stack(&profile->replay->lines, id);
        const struct frame *site =
            stack ? stacks_locate(&profile->replay->arena, &stack->frames).frame : NULL;

        for (uint64_t depth = 0; stack && depth < stack->frames.list.count; depth++) {
            const struct frame *frame = stack->frames.list.at[depth];

            insert(database, FRAMES, "iittnti", id, depth, frame->function, frame->file,
                   (uint64_t)frame->line, frame->module, flag(frame == site));
        }
    }
}

static bool execute(struct database *database, const char *sql)
{
    return sqlite3_exec(database->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool create_table(struct database *database, enum sql_table table)
{
    struct arena arena = {0};
    const char *marks = "?, ?";

    for (const char *c = schema[table].columns; (c = strchr(c, ',')); c++)
        marks = arena_format(&arena, "%s, ?", marks);

    bool ok = execute(database, arena_format(&arena, "CREATE TABLE %s (process INT, %s)",
                                             schema[table].name, schema[table].columns)) &&
              sqlite3_prepare_v2(
                  database->db,
                  arena_format(&arena, "INSERT INTO %s VALUES (%s)", schema[table].name, marks), -1,
                  &database->insert[table], NULL) == SQLITE_OK;

    arena_free(&arena);
    return ok;
}

static bool end(struct export *export)
{
    struct database *database = export->state;
    bool ok = !database->has_failed && execute(database, "COMMIT");

    if (!ok && !database->has_failed)
        complain("cannot write the database: %s", sqlite3_errmsg(database->db));
    for (int table = 0; table < TABLES; table++)
        sqlite3_finalize(database->insert[table]);
    sqlite3_close(database->db);
    free(database);
    return ok;
}

static bool begin(struct export *export)
{
    struct database *database = export->state = checked_realloc(NULL, 1, sizeof *database);

    *database = (struct database){0};

    /* No journal: the draft is thrown away if anything fails. */
    bool ok = sqlite3_open(export->output.draft, &database->db) == SQLITE_OK &&
              execute(database, "PRAGMA journal_mode = OFF; PRAGMA user_version = 1; BEGIN");

    for (int table = 0; ok && table < TABLES; table++)
        ok = create_table(database, (enum sql_table)table);
    if (ok)
        return true;
    complain("cannot make the database: %s", sqlite3_errmsg(database->db));
    database->has_failed = true;
    return end(export);
}

const struct exporter sqlite_exporter = {true, begin, begin_process, observe, end_process, end};
