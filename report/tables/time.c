/* Where the time went, kernels aside: copies, waits, ranges, devices and start-up. */
#include "report/symbols/xla.h"
#include "report/tables/table.h"

static struct cell bandwidth(struct transfer transfer)
{
    return real(transfer.ns, ratio(transfer.bytes, transfer.ns) * 1e9);
}

void table_copies(struct table *table, const struct model *model)
{
    static const char *const words[DIRECTIONS] = {"host to device",  "device to host",
                                                  "within a device", "host to host",
                                                  "between devices", "memset"};

    TABLE_COLUMNS(table, {"direction"}, {NULL, "Copies"}, {"count", "count", AS_COUNT},
                  {"bytes", "bytes", AS_BYTES}, {"total_ns", "time", AS_TIME},
                  {"bytes_per_second", "bandwidth", AS_RATE},
                  {"pageable_bytes", "pageable", AS_BYTES}, {"pinned_bytes", "pinned", AS_BYTES});
    table->is_measured = replay_saw_gpu(model->replay);
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU);
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const struct transfer *by_host = model->copies.by[direction];
        struct transfer all = copies_total(&model->copies, (enum direction)direction);

        TABLE_ROW(table, 0, text(direction_names[direction]), text(words[direction]),
                  number(all.count), number(all.bytes), number(all.ns), bandwidth(all),
                  number(by_host[HOST_PAGEABLE].bytes), number(by_host[HOST_PINNED].bytes))
            ->is_dull = !all.count;
    }
}

void table_copy_lines(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"site", "Copied at"}, {"direction", "way"}, {"host_memory", "host"},
                  {"count", "count", AS_COUNT}, {"bytes", "bytes", AS_BYTES},
                  {"total_ns", "time", AS_TIME}, {"bytes_per_second", "bandwidth", AS_RATE},
                  {"stack", NULL, AS_STACK});
    table->is_measured = replay_saw_gpu(model->replay);
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU);
    VEC_EACH(each, model->replay->lines.list) {
        const struct line *line = *each;

        for (int i = 0; i < DIRECTIONS * HOST_MEMORIES; i++) {
            struct transfer copies = SIDE_READ(model->copies.by_line, line->index)
                                         ->by[i / HOST_MEMORIES][i % HOST_MEMORIES];

            if (copies.count)
                TABLE_ROW(
                    table, copies.ns, text(line->label), text(direction_names[i / HOST_MEMORIES]),
                    text(host_memory_names[i % HOST_MEMORIES]), number(copies.count),
                    number(copies.bytes), number(copies.ns), bandwidth(copies),
                    stack_cell(callers_heaviest(
                                   &model->copies.callers[i / HOST_MEMORIES][i % HOST_MEMORIES],
                                   table->arena, line)
                                   .stack));
        }
    }
}

void table_waits(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"site", "Host waiting at"}, {"call", "call"},
                  {"count", "waits", AS_COUNT}, {"total_ns", "time", AS_TIME},
                  {"gpu_idle_after_ns", "GPU idle after", AS_TIME}, {"stack", NULL, AS_STACK});
    table->is_measured = replay_measured(model->replay, MEASURED_CALLS);
    table->is_incomplete = replay_lacks(model->replay, LOSS_OTHER);
    VEC_EACH(each, model->replay->lines.list) {
        const struct line *line = *each;
        const struct line_waits *waits = SIDE_READ(model->waits.by_line, line->index);

        if (waits->count)
            TABLE_ROW(
                table, waits->ns, text(line->label),
                text(waits->is_mixed ? "several" : waits->name), number(waits->count),
                number(waits->ns), maybe(replay_saw_gpu(model->replay), waits->idle_ns),
                stack_cell(callers_heaviest(&model->waits.callers, table->arena, line).stack));
    }
}

/* XLA marks thousands of stages of compiling, and each function and operation that it runs. */
static bool is_dull_range(const struct model *model, const struct scope *scope, uint64_t kernel_ns)
{
    enum xla_range kind = xla_range_of(scope->name);

    return scope->is_compilers || kind == XLA_PART ||
           (kind == XLA_RUN && kernel_ns <= model->steps.work_ns / 100);
}

static const char *range_words(struct arena *arena, const struct scope *scope)
{
    const char *words = xla_range_words(arena, scope->name);

    if (words && scope->parent)
        return arena_format(arena, "%s > %s", scope->parent->label, words);
    return words ? words : scope->label;
}

void table_ranges(struct table *table, const struct model *model)
{
    bool has_gpu = replay_saw_gpu(model->replay);

    TABLE_COLUMNS(table, {"path"}, {NULL, "NVTX ranges"}, {"count", "count", AS_COUNT},
                  {"host_ns", "host", AS_TIME}, {"launches", "launches", AS_COUNT},
                  {"kernel_ns", "kernels", AS_TIME}, {"copies", NULL, AS_COUNT},
                  {"copy_bytes", "copied", AS_BYTES}, {"copy_ns", NULL, AS_TIME},
                  {"wait_ns", "waiting", AS_TIME}, {"peak_bytes", "peak", AS_BYTES});
    table->is_measured = replay_measured(model->replay, MEASURED_CALLS);
    table->is_incomplete =
        replay_lacks(model->replay, LOSS_OTHER) || replay_lacks(model->replay, LOSS_GPU);
    VEC_EACH(each, model->replay->scopes.list) {
        const struct scope *scope = *each;
        const struct scope_totals *totals = SIDE_READ(model->ranges.by_scope, scope->index);

        if (totals->host_ns || totals->launches)
            TABLE_ROW(table, larger(totals->host_ns, totals->kernel_ns), text(scope->label),
                      text(range_words(table->arena, scope)), number(totals->count),
                      number(totals->host_ns), maybe(has_gpu, totals->launches),
                      maybe(has_gpu, totals->kernel_ns), maybe(has_gpu, totals->copies.count),
                      maybe(has_gpu, totals->copies.bytes), maybe(has_gpu, totals->copies.ns),
                      number(totals->wait_ns), number(totals->peak_bytes))
                ->is_dull = is_dull_range(model, scope, totals->kernel_ns);
    }
}

void table_marks(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"name", "NVTX marks"}, {"count", "count", AS_COUNT},
                  {"first_ns", "first at", AS_TIME}, {"last_ns", "last at", AS_TIME});
    table->is_measured = replay_measured(model->replay, MEASURED_CALLS);
    table->is_incomplete = replay_lacks(model->replay, LOSS_OTHER);
    VEC_EACH(mark, model->marks.list)
        TABLE_ROW(table, 0, text((*mark)->name), number((*mark)->count), number((*mark)->first_ns),
                  number((*mark)->last_ns));
}

void table_devices(struct table *table, const struct model *model)
{
    bool has_gpu = replay_saw_gpu(model->replay);
    size_t used = 0;

    TABLE_COLUMNS(table, {"name"}, {NULL, "GPUs"}, {"device", NULL, AS_ID}, {"uuid"},
                  {"memory_bytes", NULL, AS_BYTES}, {"busy_ns", "busy", AS_TIME},
                  {"idle_ns", "idle", AS_TIME}, {"launches", "launches", AS_COUNT},
                  {"kernel_ns", NULL, AS_TIME}, {"copy_bytes", "copied", AS_BYTES},
                  {"peer_sent_bytes", "peer out", AS_BYTES},
                  {"peer_received_bytes", "peer in", AS_BYTES}, {"peak_bytes", "peak", AS_BYTES});
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU);
    VEC_EACH(record, model->replay->catalog.devices)
        used += model_uses_device(model, record->ordinal);
    VEC_EACH(record, model->replay->catalog.devices) {
        const struct timeline *timeline = model->replay->timelines.of_device[record->ordinal];
        const struct device_kernels *kernels = SIDE_READ(model->kernels.by_device, record->ordinal);
        const struct device_copies *copies = SIDE_READ(model->copies.by_device, record->ordinal);
        uint64_t busy = timeline ? timeline->busy_ns : 0;
        const struct device_memory *memory = model->memory.devices[record->ordinal];
        const char *name = catalog_string_or(&model->replay->catalog, record->name, "unknown");

        TABLE_ROW(table, 0, text(name),
                  text(arena_format(table->arena, "%u %s", (unsigned)record->ordinal, name)),
                  number(record->ordinal),
                  text(catalog_string(&model->replay->catalog, record->uuid)),
                  number(record->memory), maybe(has_gpu, busy),
                  maybe(has_gpu, since(busy, replay_wall_ns(model->replay))),
                  maybe(has_gpu, kernels->launches), maybe(has_gpu, kernels->ns),
                  maybe(has_gpu, copies->all.bytes), maybe(has_gpu, copies->sent.bytes),
                  maybe(has_gpu, copies->received.bytes), number(memory ? memory->peak_bytes : 0))
            ->is_dull = used < 2 || !model_uses_device(model, record->ordinal);
    }
}

void table_startup(struct table *table, const struct model *model)
{
    static const char *const words[SPAN_KINDS] = {"driver initialization", "context creation",
                                                  "loading:", "JIT compile:", "cuprof's own:"};
    const struct startup *startup = &model->startup;
    uint64_t total =
                 startup_total_ns(&model->startup) + startup_own_ns(&model->startup, model->replay),
             deep = startup_own_ns(&model->startup, model->replay) - startup->ns[SPAN_OWN];

    TABLE_COLUMNS(table, {"what", "Start-up, and cuprof's share"}, {"phase"},
                  {"count", "count", AS_COUNT}, {"total_ns", "time", AS_TIME});
    table->is_dull = replay_saw_gpu(model->replay) &&
                     total - startup->before_ns < replay_wall_ns(model->replay) / 10;
    TABLE_ROW(table, startup->before_ns, text("before the first CUDA call"), text("before"),
              number(1), number(startup->before_ns))
        ->is_dull = !startup->before_ns;
    if (deep)
        TABLE_ROW(table, deep, text("cuprof's own: hashing for --deep"), text(span_names[SPAN_OWN]),
                  maybe(false, 0), number(deep));
    VEC_EACH(each, startup->phases) {
        const struct phase *phase = *each;

        TABLE_ROW(table, phase->ns,
                  text(phase->kind <= SPAN_CONTEXT
                           ? words[phase->kind]
                           : arena_format(table->arena, "%s %s", words[phase->kind], phase->name)),
                  text(span_names[phase->kind]), number(phase->count), number(phase->ns))
            ->is_dull = phase->ns < total / 200;
    }
}
