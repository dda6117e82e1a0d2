/* Unified memory: joins migrations and faults to allocations by address and time. */
#pragma once

#include "report/analyses/kernel_times.h"

enum { TOP_CAUSES = 4 };

struct uvm_totals {
    uint64_t bytes[UVM_DTOD + 1];
    uint64_t cpu_faults, gpu_fault_groups;
};

/* The few names that account for most of something. */
struct causes {
    struct {
        const char *name;
        uint64_t count;
    } top[TOP_CAUSES];
};

struct site_paging {
    struct uvm_totals totals;
    uint64_t round_trips; /* of the page that made the most */
    uint64_t largest;     /* block that had traffic, whenever it was made */
    uint64_t bounced_bytes;
    uint64_t gpu_stall_ns, cpu_stall_ns;
    struct transfer demanded; /* host to GPU, by faults */
    struct causes kernels, host_code;
};

struct unified {
    const struct kernel_times *kernels;
    struct uvm_totals totals;  /* the program's: those of every site, and `unowned` */
    struct uvm_totals unowned; /* at addresses outside any allocation */
    struct uvm_totals by_pool; /* that the pool caused, or may have */
    SIDE_TABLE(struct site_paging) by_site;
    SIDE_TABLE(uint64_t) migrated_by_stack;
    uint64_t gpu_stalled_until, last_host_fault;
    const struct allocation *touched; /* the first that the latest migration or fault was in */
    void *regions; /* by address. A freed one stays until another takes its place. */
};

bool unified_counts(const struct replay *replay, uint64_t time);

/* The code behind a CPU fault: a source line, or a library's function. */
const char *unified_fault_label(struct replay *replay, const struct record_uvm *event);
const char *causes_top(const struct causes *causes);

static inline uint64_t uvm_moved(const struct uvm_totals *totals)
{
    return totals->bytes[UVM_HTOD] + totals->bytes[UVM_DTOH] + totals->bytes[UVM_DTOD];
}

extern const struct analysis unified_analysis;
