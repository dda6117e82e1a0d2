#include "report/tables/table.h"

#include <strings.h>

const struct section section_table[] = {
    {"ranks", "ranks", .of_job = table_ranks, .flags = GPU_TIMES},
    {"job-kernels", "kernels", .of_job = table_job_kernels, .flags = GPU_TIMES},
    {"job-sites", "sites", .of_job = table_job_sites},
    {"findings", "findings", .of_verdict = table_findings, .flags = ON_REQUEST | GPU_TIMES},
    {"time-spent", "time_spent", table_time_spent, .flags = ON_REQUEST | GPU_TIMES},
    {"operators", "operators", table_operators, .flags = GPU_TIMES},
    {"tensors", "tensors", table_tensors},
    {"kernels", "kernels", table_kernels, .flags = GPU_TIMES},
    {"stalls", "stalls", table_stalls},
    {"hot-lines", "hot_lines", table_hot_lines},
    {"occupancy", "occupancy", table_occupancy, .flags = GPU_TIMES},
    {"launch-sites", "launch_sites", table_launch_sites},
    {"copies", "copies", table_copies, .flags = KEYED | ALL_ROWS | GPU_TIMES},
    {"copy-sites", "copy_sites", table_copy_sites, .flags = GPU_TIMES},
    {"waits", "waits", table_waits, .flags = GPU_TIMES},
    {"calls", "calls", table_calls},
    {"ranges", "ranges", table_ranges, .flags = GPU_TIMES},
    {"marks", "marks", table_marks},
    {"devices", "devices", table_devices, .flags = ALL_ROWS | GPU_TIMES},
    {"startup", "startup", table_startup},
    {"memory", "memory", table_memory, .flags = KEYED | ALL_ROWS},
    {"chart", "memory_chart", table_chart},
    {"history", "history", table_history, .flags = ALL_ROWS},
    {"sites", "sites", table_sites},
    {"call-paths", "call_paths", table_call_paths, .flags = ON_REQUEST | WITH_STACKS},
    {"peak", "peak", table_peak},
    {"leaks", "leaks", table_leaks},
    {"unified", "unified", table_unified},
    {"ledger", "ledger", table_ledger, .flags = ALL_ROWS},
    {"limits", "limits", table_limits, .flags = ALL_ROWS},
    {"pool", "pool", table_pool, .flags = KEYED | ALL_ROWS},
    {0},
};

const struct section *section_find(const char *name)
{
    if (strcasecmp(name, "uvm") == 0)
        name = "unified";
    for (const struct section *section = section_table; section->name; section++)
        if (strcasecmp(section->name, name) == 0 ||
            (!section->of_job && strcasecmp(section->key, name) == 0))
            return section;
    return NULL;
}
