/*
 * Several processes seen together: what the analyses of a job have worked out, each under the name
 * of its file. Rules and tables only read it.
 */
#pragma once

#include "report/job/keepsakes.h"
#include "report/job/rank.h"

typedef VEC(struct rank *) rank_list;

struct spread {
    uint64_t total, least, median, most; /* a process that lacks the thing counts as 0 */
    uint64_t lower_median;               /* the smaller, where two are in the middle */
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
    const struct rank *rank;       /* any, for a finding that is about them all */
    uint64_t processes;            /* 0 for a finding of the job's own */
};

struct merged_note {
    const char *text;
    rank_list ranks;
    long percent;             /* the first in its text, or 0 */
    const struct rank *worst; /* whose text it is */
    bool differs;             /* among the ranks, in that percentage */
};

/* A physical GPU. */
struct job_gpu {
    unsigned ordinal;
    const char *host;
    rank_list users;
    uint64_t used_until_unix_ns;
    bool is_shared; /* by processes that ran at the same time */

    /* From the first start of its users' loops to the last end. Negative if it is not known. */
    double busy_share;
    uint64_t from_unix_ns, to_unix_ns;
    struct moments moments;
};

struct place_sum {
    uint64_t ns, launches;
    double threads;
};

/* One operation at one line, on all the ranks that make it. The totals are of them all. */
struct job_exchange {
    const char *operation;
    const struct stack *stack;
    uint64_t flags, members, ranks;
    bool is_float32;
    uint64_t count, bytes, timed, ns, exposed_ns, recurring_ns, steps;

    /* Of the rank whose calls take least time: their mean, and its samples. */
    double quickest_ns;
    size_t sample_count;
    struct exchange_sample samples[EXCHANGE_SAMPLES];

    bool is_split, has_uneven_share;
    double transfer_ns;  /* of one call */
    double uneven_share; /* of the sampled calls, those in which some rank waited */
};

struct member_call {
    const struct rank *rank;
    struct entered_call call;
};

struct job_communicator {
    uint64_t size;
    VEC(struct job_member {
        struct rank *rank;
        uint64_t entered;
    })
    members;
    struct member_call unlike[2]; /* the earliest pair that should agree and does not, if any */
};

struct job {
    struct arena arena;
    struct keepsakes keepsakes;
    rank_list processes;
    uint64_t suppressed;  /* of the processes' findings */
    rank_list workers;    /* the active ones */
    unsigned unmet_needs; /* of any worker */
    bool has_gpu_times;

    /* attendance.c */
    uint32_t ranks; /* 0 if the processes have none */
    VEC(uint32_t) missing;

    /* spreads.c */
    struct spread wall, busy, kernel_time, waiting, peak;
    struct spread exchange_time;    /* step after step */
    struct spread steps, step_time; /* among the workers that have steps */
    size_t stepping;                /* how many those are */
    double step_busy_share;         /* their mean */
    VEC(struct merged *) kernels, sites;
    struct map kernels_by_symbol, sites_by_key;

    /* gpus.c */
    VEC(struct job_gpu *) gpus;
    struct map gpus_by_uuid;

    /* groups.c */
    VEC(rank_list) groups;

    /* places.c */
    struct map places;

    /* transfers.c */
    VEC(struct job_exchange *) exchanges;
    struct map exchanges_by_key, calls_by_key;

    /* rounds.c */
    struct map communicators, first_to_enter;

    /* awaited.c */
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
    struct profile *typical; /* whose account is shown: the awaited one, or else the busiest */
};

/* Either function may be NULL. An analysis reads only those before it in stages.c. */
struct job_analysis {
    void (*add)(struct job *job, struct rank *rank, const struct rank_summary *summary);
    void (*finish)(struct job *job);
};

extern const struct job_analysis attendance_analysis, spreads_analysis, gpus_analysis,
    groups_analysis, places_analysis, transfers_analysis, rounds_analysis, awaited_analysis,
    verdicts_analysis;

/* Of the time in its steps in which a rank has no work on its GPU, the share that others have. */
double gpus_turns_share(const struct rank *rank);

/* What the other workers do at this place of a rank's, on average. */
struct place_sum places_of_others(const struct job *job, const struct rank_place *place);

double transfers_waiting_share(const struct job_exchange *exchange);

/* Whether its data had arrived before the last rank came, whose time then tells no speed. */
bool transfers_were_buffered(const struct job_exchange *exchange);

/* transfers_split says the same of a rank's row with this flag, which no trace has. */
#define ROW_WAS_BUFFERED (UINT64_C(1) << 63)

/* Tells a row of one of the job's ranks how long it waited. */
void transfers_split(const struct job *job, struct exchange_row *row);

/* NULL if it is not known. */
const struct job_communicator *rounds_communicator(const struct job *job, uint64_t identity);
