/*
 * Several processes seen together: what the analyses of a job have worked out, each under the name
 * of its file. Rules and tables only read it.
 */
#pragma once

#include "report/job/rank.h"

typedef VEC(struct rank *) rank_list;

struct spread {
    uint64_t total, least, median, most; /* a process that lacks the thing counts as 0 */
    const struct rank *worst;
};

struct merged {
    struct rank_kernel kernel; /* one or the other, from the worst process */
    struct rank_site site;
    uint64_t count, bytes, leaked_bytes, processes;
    struct spread spread; /* of a kernel's time, or a site's peak */
    VEC(uint64_t) values;
};

struct merged_finding {
    const struct finding *finding; /* the worst */
    const struct rank *rank;
    uint64_t processes; /* 0 for a finding of the job's own */
};

struct merged_note {
    const char *text;
    rank_list ranks;
};

/* A physical GPU. */
struct job_gpu {
    unsigned ordinal;
    const char *host;
    rank_list users;
    uint64_t used_until_unix_ns;
    bool is_shared; /* by processes that ran at the same time */
};

struct job {
    struct arena arena;
    rank_list processes;
    rank_list workers;    /* the active ones */
    unsigned unmet_needs; /* of any worker */
    bool has_gpu_times;

    /* attendance.c */
    uint32_t ranks; /* 0 if the processes have none */
    VEC(uint32_t) missing;

    /* spreads.c */
    struct spread wall, busy, kernel_time, waiting, peak;
    VEC(struct merged *) kernels, sites;
    struct map kernels_by_symbol, sites_by_key;

    /* gpus.c */
    VEC(struct job_gpu *) gpus;
    struct map gpus_by_uuid;

    /* exchanges.c */
    const struct rank *awaited;  /* by the others, in MPI or NCCL; NULL if there is none */
    uint64_t others_exchange_ns; /* on average */

    /* verdicts.c */
    VEC(struct merged_finding *) findings; /* in the end with the job's own, and in order */
    VEC(struct merged_note *) merged_notes;
    struct map findings_by_key, notes_by_text;

    struct verdict verdict;    /* of the job's rules */
    VEC(const char *) remarks; /* what stands out among the processes, be it a fault or not */
    VEC(const char *) notes;   /* the processes', each once */

    /* For the views. A later stage defines these types, so nothing here can read them. */
    struct run *run;
    VEC(struct profile *) active;
    struct profile *typical; /* whose account is shown: the awaited one, or else the busiest */
};

/* Either function may be NULL. An analysis reads only those before it in stages.c. */
struct job_analysis {
    void (*add)(struct job *job, struct rank *rank, const struct rank_summary *summary);
    void (*finish)(struct job *job);
};

extern const struct job_analysis attendance_analysis, spreads_analysis, gpus_analysis,
    exchanges_analysis, verdicts_analysis;
