/* Several processes seen together: merged kernels and sites, and what stands out among them. */
#pragma once

#include "report/runs/run.h"

struct spread {
    uint64_t total, least, median, most; /* a process that lacks the thing counts as 0 */
    struct profile *worst;
};

struct merged {
    const struct kernel *kernel; /* one or the other, from the worst process */
    const struct site_memory *used;
    uint64_t count, bytes, leaked_bytes, processes;
    struct spread spread; /* of a kernel's time, or a site's peak */
    VEC(uint64_t) values;
};

struct merged_finding {
    const struct finding *finding; /* the worst */
    struct profile *profile;
    uint64_t processes;
};

struct job {
    struct arena arena;
    struct run *run;
    VEC(struct profile *) active; /* those that allocated or launched anything */
    uint32_t ranks;               /* 0 if the processes have none */
    struct spread wall, busy, kernel_time, waiting, peak;
    bool has_gpu_times;
    struct profile *awaited; /* the rank that the others wait for in MPI or NCCL, if there is one */
    struct profile *typical; /* whose account is shown: that one, or else the busiest */
    VEC(struct merged *) kernels;
    VEC(struct merged *) sites;
    VEC(struct merged_finding *) findings;
    VEC(struct profile *) outliers;
    VEC(uint32_t) missing;
    VEC(const char *) remarks; /* outliers, shared GPUs, and ranks that are missing or died */
    VEC(const char *) notes;
};

void job_build(struct job *job, struct run *run);
void job_free(struct job *job);

/* job_remarks.c */
void job_write_remarks(struct job *job);

/* The ordinals of the GPUs that a process used, or with `by_name` their kinds. NULL if none. */
const char *job_devices(const struct model *model, bool by_name);
