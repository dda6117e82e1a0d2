#include "common/settings/membership.h"

#include "common/settings/units.h"
#include "common/trace/format.h"
#include "common/util/proc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 64 };

enum launcher_kind { TORCHRUN, PMI, SRUN, OTHER_LAUNCHER };

static const struct launcher {
    enum launcher_kind kind;
    const char *rank, *ranks;
    const char *required;    /* tells this launcher from others that use the same names */
    const char *identity[5]; /* each is the same in all ranks */
} launchers[] = {
    /* Inner launchers come first: torchrun and mpirun both run inside Slurm and Flux jobs. */
    {TORCHRUN,
     "RANK",
     "WORLD_SIZE",
     "MASTER_ADDR",
     {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"}},
    {OTHER_LAUNCHER,
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     NULL,
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {PMI,
     "PMI_RANK",
     "PMI_SIZE",
     NULL,
     {"PMI_JOBID", "PMI_KVSNAME", "PALS_APID", "FLUX_JOB_ID", "I_MPI_HYDRA_UUID"}},
    {OTHER_LAUNCHER, "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", {"FLUX_JOB_ID"}},
    /* A batch script has SLURM_PROCID too, but it is no step of srun's. */
    {SRUN, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID"},
    {SRUN, "SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_ID"},
};

static const char *variable(const char *name)
{
    const char *text = name ? getenv(name) : NULL;

    return text && *text ? text : NULL;
}

static bool read_count(const char *name, uint64_t *count)
{
    return variable(name) && units_parse_count(variable(name), count);
}

/* Launchers leave it unset, or 0, in the first attempt. */
static unsigned restarts_in(const char *name)
{
    uint64_t count;

    return read_count(name, &count) ? (unsigned)count : 0;
}

static uint64_t mix(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash * 31;
}

/* A command typed into the shell of `srun --pty` or `salloc` inherits that shell's rank 0. */
static bool is_typed_into_slurm_shell(const struct launcher *launcher)
{
    /* SLURM_INTERACTIVE_STEP in slurm.h. */
    static const uint64_t salloc_step = 0xfffffffa;
    struct proc_status task;
    uint64_t step, pid;

    /* srun sets the PMI variables too, and an inner launcher leaves its PMI_JOBID in place. */
    bool is_sruns_pmi = launcher->kind == PMI && variable("PMI_JOBID") &&
                        !variable("MPI_LOCALNRANKS") && !variable("FLUX_JOB_ID");

    if (launcher->kind != SRUN && !is_sruns_pmi)
        return false;
    if (read_count("SLURM_STEP_ID", &step) && step == salloc_step)
        return true;
    if (!variable("SLURM_PTY_PORT"))
        return false;

    /* Steps started from that shell inherit its port, but their tasks do no job control. */
    return !read_count("SLURM_TASK_PID", &pid) || !proc_read_status((pid_t)pid, &task) ||
           (task.has_terminal && task.group != getpgrp());
}

/* Scripts between the launcher and us started with our rank's variable. The launcher did not. */
static pid_t find_launcher(struct membership *job, const struct launcher *launcher)
{
    const char *rank = variable(launcher->rank);
    struct proc_status status;
    pid_t pid = getpid();

    for (int i = 0; rank && i < MAX_ANCESTORS && proc_read_status(pid, &status); i++) {
        job->rank_started_unix_ns = status.started_unix_ns;
        pid = status.parent;
        if (!proc_has_variable(pid, launcher->rank, rank))
            break;
    }
    return pid;
}

static bool has_own_id(const struct launcher *launcher)
{
    const char *run = variable("TORCHELASTIC_RUN_ID");
    bool any = false;

    /* torchrun makes up a UUID for --standalone. Any other id is the user's, and may be reused. */
    if (launcher->kind == TORCHRUN)
        return run && strlen(run) == strlen("01234567-0123-0123-0123-0123456789ab") &&
               !run[strspn(run, "0123456789abcdef-")];
    for (size_t i = 0; i < sizeof launcher->identity / sizeof *launcher->identity; i++)
        any |= variable(launcher->identity[i]) != NULL;
    return any;
}

/* Whether one process seems to have started every rank. */
static bool has_one_parent(const struct membership *job, const struct launcher *launcher)
{
    uint64_t local;

    /* A script for each rank may set torchrun's variables by hand. */
    if (launcher->kind == TORCHRUN)
        return variable("TORCHELASTIC_RUN_ID") && read_count("LOCAL_WORLD_SIZE", &local) &&
               local == job->ranks;
    return read_count("MPI_LOCALNRANKS", &local) ? local == job->ranks : !variable("SLURM_JOB_ID");
}

/* For a job with no id of its own: what tells it from others that run at the same time. */
static void describe_launcher(const struct membership *job, const struct launcher *launcher,
                              pid_t pid, char *out, size_t size)
{
    const char *master = launcher->kind == TORCHRUN ? variable("MASTER_ADDR") : NULL;
    struct proc_status status;
    char host[72] = "";

    gethostname(host, sizeof host - 1);
    if (has_one_parent(job, launcher) && proc_read_status(pid, &status))
        snprintf(out, size, "%s %d %llu", host, (int)pid, (unsigned long long)status.started_ticks);
    else if (master && (strcmp(master, "localhost") == 0 || strncmp(master, "127.", 4) == 0))
        snprintf(out, size, "%s", host);
}

static void name_job(struct membership *job, const struct launcher *launcher)
{
    const char *slurm = variable("SLURM_JOB_ID");
    uint64_t hash = 0xcbf29ce484222325U;
    char name[RUN_ID_SIZE], above[160] = "";

    if (launcher->kind == SRUN) {
        snprintf(name, sizeof name, "job%.30s.%.20s", slurm ? slurm : "",
                 variable("SLURM_STEP_ID"));
    } else {
        pid_t pid = find_launcher(job, launcher);
        /* Hydra's control port is the same on every host, and new for each job. */
        bool has_port =
            launcher->kind == PMI && proc_read_option(pid, "--control-port", above, sizeof above);

        job->may_recur = !has_port && !has_own_id(launcher);
        if (job->may_recur)
            describe_launcher(job, launcher, pid, above, sizeof above);
        for (size_t i = 0; i < sizeof launcher->identity / sizeof *launcher->identity; i++)
            hash = mix(hash, variable(launcher->identity[i]));
        hash = mix(hash, above) * 31 + job->ranks;
        snprintf(name, sizeof name, "job%.30s-%08x", slurm ? slurm : "",
                 (unsigned)(hash ^ hash >> 32));
    }
    /* A requeued job has its old id, and numbers its steps from 0 again. */
    membership_name_restart(name, slurm ? restarts_in("SLURM_RESTART_COUNT") : 0);
    /* Each host's torchrun counts only its own failures, so several hosts need not agree. */
    if (launcher->kind == TORCHRUN && has_one_parent(job, launcher))
        membership_name_restart(name, job->restarts);
    else
        job->is_restartable = launcher->kind == TORCHRUN;
    job->may_recur |= job->is_restartable;
    membership_safe_name(name, job->id, sizeof job->id);
}

struct membership membership_detect(void)
{
    struct membership job = {.rank = -1};

    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const struct launcher *launcher = &launchers[i];
        uint64_t rank, ranks;

        if (!read_count(launcher->rank, &rank) || !read_count(launcher->ranks, &ranks) ||
            rank >= ranks || ranks > TRACE_MAX_RANKS ||
            (launcher->required && !variable(launcher->required)) ||
            (rank == 0 && is_typed_into_slurm_shell(launcher)))
            continue;
        job.rank = (int)rank;
        job.ranks = (unsigned)ranks;
        job.restarts = launcher->kind == TORCHRUN ? restarts_in("TORCHELASTIC_RESTART_COUNT") : 0;
        /* A lone task may be an interactive shell, where one id would cover many runs. */
        if (ranks > 1)
            name_job(&job, launcher);
        break;
    }
    return job;
}
