#include "common/settings/membership.h"

#include "common/settings/units.h"
#include "common/trace/format.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const struct launcher {
    const char *rank, *ranks;
    const char *required; /* tells this launcher from others that use the same names */
    const char *identity[4];
} launchers[] = {
    /* Inner launchers come first: torchrun and mpirun both run inside Slurm jobs. */
    {"RANK", "WORLD_SIZE", "MASTER_ADDR", {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT"}},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     NULL,
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    {"PMI_RANK", "PMI_SIZE", NULL, {"PMI_JOBID", "PMI_KVSNAME", "PALS_APID"}},
    /* A batch script has SLURM_PROCID too, but it is no step of srun's. */
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_ID", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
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

static uint64_t mix(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    return hash * 31;
}

static size_t read_parent(const char *what, char *out, size_t size)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", (int)getppid(), what);

    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, out, size - 1);

    if (fd >= 0)
        close(fd);
    got = got < 0 ? 0 : got;
    out[got] = '\0';
    return (size_t)got;
}

/*
 * MPICH and a plain torchrun give a job no id of its own. Their ranks are told apart from another
 * job's by the launcher above them: Hydra's control port, which is the same on every host, or else
 * the launcher's process id.
 */
static uint64_t mix_launcher(uint64_t hash, bool spans_hosts)
{
    char text[1024];
    size_t size = read_parent("cmdline", text, sizeof text);

    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        if (strcmp(text + at, "--control-port") == 0 && at + sizeof "--control-port" < size)
            return mix(hash, text + at + sizeof "--control-port");
    if (spans_hosts)
        return hash;
    snprintf(text, sizeof text, "%d", (int)getppid());
    return mix(hash, text);
}

static void name_job(struct membership *job, const struct launcher *launcher)
{
    const char *slurm = variable("SLURM_JOB_ID"), *first = variable(launcher->identity[0]);
    uint64_t hash = 0xcbf29ce484222325U, local;
    char name[RUN_ID_SIZE];

    for (size_t i = 0; launcher->identity[i]; i++)
        hash = mix(hash, variable(launcher->identity[i]));

    bool is_named = first && strcmp(first, "none") != 0;

    for (size_t i = 1; !launcher->required && launcher->identity[i]; i++)
        is_named |= variable(launcher->identity[i]) != NULL;
    if (!is_named)
        hash = mix_launcher(
            hash, (read_count("LOCAL_WORLD_SIZE", &local) || read_count("MPI_LOCALNRANKS", &local))
                      ? local < job->ranks
                      : slurm != NULL);
    if (slurm && first == slurm)
        snprintf(name, sizeof name, "job%.30s.%.20s", slurm, variable("SLURM_STEP_ID"));
    else
        snprintf(name, sizeof name, "job%.30s-%08x", slurm ? slurm : "",
                 (unsigned)(hash ^ hash >> 32));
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
            (launcher->required && !variable(launcher->required)))
            continue;
        job.rank = (int)rank;
        job.ranks = (unsigned)ranks;
        /* A lone task may be an interactive shell, where one id would cover many runs. */
        if (ranks > 1)
            name_job(&job, launcher);
        break;
    }
    return job;
}

void membership_name_run(const struct membership *job, char run[RUN_ID_SIZE])
{
    time_t now = time(NULL);
    struct tm local;
    char date[32] = "";

    if (job->id[0]) {
        memcpy(run, job->id, RUN_ID_SIZE);
        return;
    }
    if (localtime_r(&now, &local))
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", &local);
    snprintf(run, RUN_ID_SIZE, "%s-%d", date, (int)getpid());
}

void membership_name_folder(const struct membership *job, const char *run, const char *program,
                            char *out, size_t size)
{
    char name[48];

    membership_safe_name(program, name, sizeof name);
    if (job->id[0])
        snprintf(out, size, "cuprof-%s", run);
    else
        snprintf(out, size, "cuprof-%s-%s", name, run);
}

void membership_safe_name(const char *path, char *out, size_t size)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const char *slash = strrchr(path, '/');

    snprintf(out, size, "%s", slash ? slash + 1 : path);
    for (char *c = out; *c; c++)
        if (!strchr(safe, *c) || (c == out && (*c == '.' || *c == '-')))
            *c = '_';
}
