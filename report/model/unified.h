/* Unified memory: joins migrations and faults to blocks by address and time. */
#pragma once

#include "report/model/memory.h"

struct unified {
    struct uvm_totals totals;  /* the program's: those of every site, and `unowned` */
    struct uvm_totals unowned; /* at addresses outside any allocation */
    struct uvm_totals by_pool; /* that the pool caused, or may have */
    uint64_t gpu_stalled_until;
    void *blocks; /* by range. A freed block stays until another takes its place. */
};

/* Takes over the freeing of the block. */
void unified_on_alloc(struct model *model, struct block *block);

/* Returns the first block that the event touches. */
const struct block *unified_on_event(struct model *model, const struct record_uvm *event);
bool unified_counts(const struct model *model, uint64_t time);
void unified_drop_blocks(struct model *model);

/* The code behind a CPU fault: a source line, or a library's function. */
const char *unified_fault_label(struct model *model, const struct record_uvm *event);

const char *causes_top(const struct causes *causes);

static inline uint64_t uvm_moved(const struct uvm_totals *totals)
{
    return totals->bytes[UVM_HTOD] + totals->bytes[UVM_DTOH] + totals->bytes[UVM_DTOD];
}
