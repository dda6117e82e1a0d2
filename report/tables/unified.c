/* The traffic of unified memory: by site, and in all. */
#include "report/tables/table.h"

static void add_traffic(struct table *table, const char *label, const struct uvm_totals *uvm,
                        const struct site_paging *paging, const struct stack *stack)
{
    if (uvm_moved(uvm) || uvm->cpu_faults || uvm->gpu_fault_groups)
        TABLE_ROW(table, paging ? uvm_moved(uvm) + 1 : 0, text(label), number(uvm->bytes[UVM_HTOD]),
                  number(uvm->bytes[UVM_DTOH]), number(uvm->bytes[UVM_DTOD]),
                  number(uvm->cpu_faults), number(uvm->gpu_fault_groups),
                  maybe(paging, paging ? paging->round_trips : 0),
                  text(paging ? causes_top(&paging->host_code) : NULL),
                  text(paging ? causes_top(&paging->kernels) : NULL), stack_cell(stack));
}

void table_unified(struct table *table, const struct model *model)
{
    const struct unified *unified = &model->unified;

    TABLE_COLUMNS(table, {"site", "Unified memory"}, {"htod_bytes", "to GPU", AS_BYTES},
                  {"dtoh_bytes", "to host", AS_BYTES}, {"dtod_bytes", NULL, AS_BYTES},
                  {"cpu_faults", "CPU faults", AS_COUNT},
                  {"gpu_fault_groups", "GPU faults", AS_COUNT}, {"round_trips", NULL, AS_COUNT},
                  {"host_code", "host faults in"}, {"kernel"}, {"stack", NULL, AS_STACK});
    table->is_measured = replay_measured(model->replay, MEASURED_UVM);
    table->is_incomplete = replay_lacks(model->replay, LOSS_UVM);
    VEC_EACH(used, model->memory.sites) {
        const struct site_paging *paging = SIDE_READ(unified->by_site, (*used)->site->index);

        add_traffic(table, (*used)->site->label, &paging->totals, paging, (*used)->stack);
    }
    add_traffic(table, "(outside any allocation)", &unified->unowned, NULL, NULL);
    add_traffic(table, "(the pool's, not the program's)", &unified->by_pool, NULL, NULL);
    table->footnote = arena_format(table->arena, "GPU faults are counted in groups.%s",
                                   unified->totals.bytes[UVM_DTOD]
                                       ? arena_format(table->arena, " %s more moved between GPUs.",
                                                      BYTES(unified->totals.bytes[UVM_DTOD]))
                                       : "");
}

static void put_totals(struct table *table, const struct replay *replay,
                       const struct uvm_totals *uvm)
{
    table_put(table, "htod_bytes", AS_BYTES, number(uvm->bytes[UVM_HTOD]));
    table_put(table, "dtoh_bytes", AS_BYTES, number(uvm->bytes[UVM_DTOH]));
    table_put(table, "dtod_bytes", AS_BYTES, number(uvm->bytes[UVM_DTOD]));
    table_put(table, "cpu_faults", AS_COUNT, number(uvm->cpu_faults));
    table_put(table, "gpu_fault_groups", AS_COUNT, number(uvm->gpu_fault_groups));
    table->is_measured = replay_measured(replay, MEASURED_UVM);
    table->is_incomplete = replay_lacks(replay, LOSS_UVM);
}

void table_uvm(struct table *table, const struct model *model)
{
    put_totals(table, model->replay, &model->unified.totals);
}

void table_pool_uvm(struct table *table, const struct model *model)
{
    put_totals(table, model->replay, &model->unified.by_pool);
}
