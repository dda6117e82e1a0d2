/* Where the memory went. */
#include "report/tables/table.h"

enum { CHART_COLUMNS = 80 };

static const char *partial_footnote(const struct model *model)
{
    return replay_is_complete(model->replay)
               ? NULL
               : "The run is partial: these were live when the trace ended.";
}

void table_memory(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"memory", "Memory"}, {"allocations", "allocations", AS_COUNT},
                  {"frees", "frees", AS_COUNT}, {"failures", "failures", AS_COUNT},
                  {"bytes", "bytes", AS_BYTES}, {"peak_bytes", "peak", AS_BYTES},
                  {"peak_at_ns", "at", AS_TIME}, {"leaked_bytes", "at the end", AS_BYTES},
                  {"ended_with_context_bytes", NULL, AS_BYTES});
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        const struct memory_totals *totals = &model->memory.totals[kind];

        TABLE_ROW(table, 0, text(memory_names[kind]), number(totals->allocations),
                  number(totals->frees), number(totals->failures), number(totals->bytes),
                  number(totals->peak_bytes), maybe(totals->peak_bytes, totals->peak_time),
                  number(totals->leaked_bytes), number(totals->ended_bytes))
            ->is_dull = !totals->allocations && !totals->failures && !totals->peak_bytes;
    }
}

/* The framework whose cache holds most of the GPU's peak, or NULL. It adds up what such caches
 * keep. */
static const char *caching_framework(const struct model *model, uint64_t *kept)
{
    const char *name = NULL;
    uint64_t held = 0;

    VEC_EACH(used, model->memory.sites) {
        const struct location *location = &(*used)->site->line->location;

        if (!location->is_framework || !location->through ||
            strncmp(location->through, "Open", strlen("Open")) == 0)
            continue;
        *kept += (*used)->leaked_bytes;
        held += (*used)->site->memory == MEMORY_DEVICE ? (*used)->at_peak : 0;
        name = location->library && name ? name : location->through;
    }
    return held > model->memory.totals[MEMORY_DEVICE].peak_bytes / 2 ? name : NULL;
}

void table_memory_totals(struct table *table, const struct model *model)
{
    const struct replay *replay = model->replay;
    const struct tensors *tensors = &model->tensors;
    bool lacks = replay_lacks(replay, LOSS_MEMORY);
    uint64_t allocations = 0, leaked = 0, cached = 0;
    uint64_t reserved = segments_peak_bytes(&model->segments);
    const char *framework = caching_framework(model, &cached);

    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        allocations += model->memory.totals[kind].allocations;
        leaked += model->memory.totals[kind].leaked_bytes;
    }
    table_put(table, "allocations", AS_COUNT, incomplete_if(lacks, number(allocations)));
    table_put(table, "leaked_bytes", AS_BYTES, incomplete_if(lacks, number(leaked)));
    table_put(table, "cached_bytes", AS_BYTES, incomplete_if(lacks, number(cached)));
    table_put(table, "framework", AS_TEXT, text(framework));
    table_put(table, "tensor_peak_bytes", AS_BYTES,
              incomplete_if(lacks, maybe(tensors->peak_bytes, tensors->peak_bytes)));
    table_put(table, "tensor_reserved_bytes", AS_BYTES,
              incomplete_if(lacks, maybe(tensors->peak_bytes && reserved, reserved)));
    table_put(table, "tensor_allocators", AS_TEXT,
              text(segments_seen_names(&model->segments, &model->replay->arena)));
    table_put(
        table, "migrated_bytes", AS_BYTES,
        incomplete_if(replay_lacks(replay, LOSS_UVM), maybe(replay_measured(replay, MEASURED_UVM),
                                                            uvm_moved(&model->unified.totals))));
}

void table_sites(struct table *table, const struct model *model)
{
    bool has_uvm = replay_measured(model->replay, MEASURED_UVM);

    TABLE_COLUMNS(table, {"site", "Allocation sites"}, {"name"}, {"library"}, {"through"}, {"call"},
                  {"memory", "memory"}, {"allocations", "count", AS_COUNT},
                  {"frees", NULL, AS_COUNT}, {"failures", NULL, AS_COUNT},
                  {"bytes", "bytes", AS_BYTES}, {"peak_bytes", "peak", AS_BYTES},
                  {"leaked_bytes", NULL, AS_BYTES}, {"allocator_ns", "in calls", AS_TIME},
                  {"pool_hits", NULL, AS_COUNT}, {"uvm.htod_bytes", NULL, AS_BYTES},
                  {"uvm.dtoh_bytes", NULL, AS_BYTES}, {"uvm.dtod_bytes", NULL, AS_BYTES},
                  {"uvm.cpu_faults", NULL, AS_COUNT}, {"uvm.gpu_fault_groups", NULL, AS_COUNT},
                  {"stack", NULL, AS_STACK});
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        const struct uvm_totals *uvm = &SIDE_READ(model->unified.by_site, site->index)->totals;
        const struct site_costs *costs = SIDE_READ(model->allocator.by_site, site->index);
        const struct location *location = &site->line->location;

        if (used->allocations || used->failures || used->at_peak || uvm_moved(uvm) ||
            uvm->cpu_faults || uvm->gpu_fault_groups)
            TABLE_ROW(
                table, used->bytes, text(site->label), text(site->name), text(location->library),
                text(location->through), text(used->api ? api_names[used->api] : NULL),
                text(memory_names[site->memory]), number(used->allocations), number(used->frees),
                number(used->failures), number(used->bytes), number(used->peak_bytes),
                number(used->leaked_bytes), number(costs->ns), number(costs->hits),
                maybe(has_uvm, uvm->bytes[UVM_HTOD]), maybe(has_uvm, uvm->bytes[UVM_DTOH]),
                maybe(has_uvm, uvm->bytes[UVM_DTOD]), maybe(has_uvm, uvm->cpu_faults),
                maybe(has_uvm, uvm->gpu_fault_groups), stack_cell(used->stack))
                ->is_dull = !used->allocations;
    }
}

void table_call_paths(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"site", "Allocations by whole stack"}, {"allocations", "count", AS_COUNT},
                  {"bytes", "bytes", AS_BYTES}, {"stack", NULL, AS_STACK});
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    for (uint64_t id = 0; id <= model->replay->catalog.stacks.count; id++) {
        const struct stack *stack = lines_known_stack(&model->replay->lines, id);
        const struct stack_memory *used = SIDE_READ(model->memory.by_stack, id);

        if (stack && used->allocations)
            TABLE_ROW(table, used->bytes, text(stack->line->label), number(used->allocations),
                      number(used->bytes), stack_cell(stack));
    }
}

void table_peak(struct table *table, const struct model *model)
{
    const struct memory_totals *totals = model->memory.totals;
    uint64_t all = 0, kinds = 0;

    TABLE_COLUMNS(table, {"site", "Held at the peak"}, {"memory", "memory"},
                  {"bytes", "bytes", AS_BYTES}, {"share", "share", AS_SHARE},
                  {"share_of_kind", NULL, AS_SHARE}, {"stack", NULL, AS_STACK});
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        all += totals[kind].peak_bytes;
        kinds += totals[kind].peak_bytes > 0;
    }
    if (kinds > 1)
        table->footnote = "Each kind of memory is taken at its own peak. Shares are of their sum.";
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;

        if (used->at_peak)
            TABLE_ROW(table, used->at_peak, text(site->label), text(memory_names[site->memory]),
                      number(used->at_peak), real(true, ratio(used->at_peak, all)),
                      real(true, ratio(used->at_peak, totals[site->memory].peak_bytes)),
                      stack_cell(used->stack));
    }
}

void table_leaks(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"site", "Never freed"}, {"memory", "memory"},
                  {"blocks", "blocks", AS_COUNT}, {"bytes", "bytes", AS_BYTES},
                  {"stack", NULL, AS_STACK});
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    table->footnote = partial_footnote(model);
    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;

        if (used->leaked_blocks)
            TABLE_ROW(table, used->leaked_bytes, text(site->label),
                      text(memory_names[site->memory]), number(used->leaked_blocks),
                      number(used->leaked_bytes), stack_cell(used->stack))
                ->is_dull = site->line->location.is_framework;
    }
}

void table_chart(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"time_ns", "from", AS_TIME}, {"live_bytes", "most live", AS_BYTES});
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    for (size_t i = 0; model->memory.sites.count && i < CHART_COLUMNS; i++)
        TABLE_ROW(
            table, 0, number(scaled(model->replay->end_ns, i, CHART_COLUMNS)),
            number(chart_high(&model->memory.chart, model->replay->end_ns, i, CHART_COLUMNS)));
}

static uint64_t reserved_on(const struct model *model, unsigned device)
{
    uint64_t bytes = 0;

    VEC_EACH(reservation, SIDE_READ(model->reservations.by_device, device)->in_ledger)
        bytes += reservation->bytes;
    return bytes;
}

void table_ledger(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {NULL, "As nvidia-smi sees it"}, {"device", NULL, AS_ID},
                  {"time_ns", NULL, AS_TIME}, {"used_bytes", "in use", AS_BYTES},
                  {"program_bytes", "program", AS_BYTES}, {"library_bytes", "libraries", AS_BYTES},
                  {"stream_pool_bytes", "async pools", AS_BYTES},
                  {"limit_bytes", "limits", AS_BYTES}, {"idle_bytes", "cuprof idle", AS_BYTES},
                  {"remainder_bytes", "remainder", AS_BYTES});
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    table->footnote = "The remainder is contexts, code, managed pages, the driver's rounding and "
                      "other processes.";
    for (unsigned i = 0; i < TRACE_MAX_DEVICES; i++) {
        const struct ledger *ledger =
            model->memory.devices[i] ? &model->memory.devices[i]->ledger : NULL;

        if (!ledger || !ledger->used)
            continue;

        uint64_t limits = reserved_on(model, i);
        uint64_t known = ledger->program + ledger->libraries + ledger->stream_pools + ledger->idle;

        TABLE_ROW(table, 0, text(arena_format(table->arena, "GPU %u at %s", i, TIME(ledger->time))),
                  number(i), number(ledger->time), number(ledger->used), number(ledger->program),
                  number(ledger->libraries), number(ledger->stream_pools), number(limits),
                  number(ledger->idle), number(since(known + limits, ledger->used)));
    }
}

void table_limits(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"site", "Reserved by cudaDeviceSetLimit"}, {"device", "GPU", AS_ID},
                  {"limit", "limit"}, {"value_bytes", "set to", AS_BYTES},
                  {"reserved_bytes", "reserved", AS_BYTES}, {"stack", NULL, AS_STACK});
    table->is_incomplete = replay_lacks(model->replay, LOSS_OTHER);
    for (unsigned i = 0; i < TRACE_MAX_DEVICES; i++) {
        VEC_EACH(each, SIDE_READ(model->reservations.by_device, i)->in_ledger) {
            const struct shape *cause = reservation_cause(each, model->replay);
            const char *place = cause ? arena_format(&model->replay->arena, "the driver, for %s",
                                                     cause->kernel->short_name)
                                : each->limit.is_automatic ? "the driver, for a kernel"
                                                           : each->stack->line->label;

            TABLE_ROW(table, each->bytes, text(place), number(i),
                      text(limit_names[each->limit.kind]), number(each->limit.value),
                      number(each->bytes), stack_cell(each->stack));
            if (each->limit.kind == LIMIT_STACK)
                table->footnote = "A larger stack is reserved for every thread that the GPU can "
                                  "hold, whether or not it runs.";
        }
    }
}
