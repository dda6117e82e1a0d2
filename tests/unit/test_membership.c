#include "common/settings/membership.h"

#include "tests/unit/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SRUN "SLURM_JOB_ID=4711 SLURM_STEP_ID=0 SLURM_NTASKS=64 "
#define MPIRUN "OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_RANK="
#define TORCHRUN "WORLD_SIZE=8 MASTER_ADDR=node0 TORCHELASTIC_RUN_ID=none RANK="
#define SHELL SRUN "SLURM_PROCID=0 SLURM_PTY_PORT=40000 "
#define FLUX "FLUX_JOB_SIZE=2 FLUX_JOB_ID=f2W FLUX_TASK_RANK="
#define INTEL "PMI_SIZE=4 MPI_LOCALNRANKS=2 I_MPI_HYDRA_UUID=9d26 PMI_RANK="

static struct membership detect(const char *variables)
{
    char *copy = strdup(variables), *rest = copy;

    clearenv();
    while (rest) {
        const char *name = strsep(&rest, "=");

        setenv(name, strsep(&rest, " "), 1);
    }
    free(copy);
    return membership_detect();
}

static void ranks_come_from_the_innermost_launcher(void **state)
{
    static const struct {
        const char *variables;
        int rank;
        unsigned ranks;
    } cases[] = {
        {MPIRUN "3", 3, 4},
        {"PMI_RANK=1 PMI_SIZE=2", 1, 2},
        {SRUN "SLURM_PROCID=63", 63, 64},
        {SRUN "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2", 1, 2},
        {TORCHRUN "5", 5, 8},
        {SRUN "SLURM_PROCID=0 " FLUX "1", 1, 2},
        {SHELL MPIRUN "0", 0, 4},
        {SHELL "PMI_JOBID=4711.0 " INTEL "0", 0, 4},
        {SHELL "SLURM_PROCID=1", 1, 64},
        {SRUN "SLURM_PROCID=0 " MPIRUN "2", 2, 4},
        {SRUN "SLURM_PROCID=0 " TORCHRUN "7", 7, 8},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct membership job = detect(cases[i].variables);

        assert_int_equal(job.rank, cases[i].rank);
        assert_int_equal(job.ranks, cases[i].ranks);
        assert_memory_equal(job.id, "job", 3);
    }
}

static void stray_variables_make_no_job(void **state)
{
    static const char *const cases[] = {
        "HOME=/",
        "RANK=1 WORLD_SIZE=2",
        "SLURM_JOB_ID=1 SLURM_PROCID=0 SLURM_NTASKS=4",
        SHELL "HOME=/",
        SHELL "PMI_JOBID=4711.0 PMI_RANK=0 PMI_SIZE=64",
        SRUN "SLURM_PROCID=0 SLURM_STEP_ID=4294967290",
        MPIRUN "4",
        MPIRUN "-1",
        MPIRUN "",
        "PMI_RANK=0 PMI_SIZE=99999999",
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct membership job = detect(cases[i]);

        assert_int_equal(job.rank, -1);
        assert_string_equal(job.id, "");
    }
}

static void ranks_share_an_id_and_jobs_do_not(void **state)
{
    static const char *const cases[][3] = {
        {MPIRUN "0 PMIX_NAMESPACE=a", MPIRUN "1 PMIX_NAMESPACE=a", MPIRUN "1 PMIX_NAMESPACE=b"},
        {TORCHRUN "0 MASTER_PORT=1", TORCHRUN "1 MASTER_PORT=1", TORCHRUN "1 MASTER_PORT=2"},
        {SRUN "SLURM_PROCID=0", SRUN "SLURM_PROCID=1", SRUN "SLURM_PROCID=1 SLURM_STEP_ID=1"},
        {INTEL "0", INTEL "3", INTEL "3 I_MPI_HYDRA_UUID=9d27"},
        {FLUX "0", FLUX "1", FLUX "1 FLUX_JOB_ID=f3X"},
        {FLUX "0 PMI_SIZE=2 PMI_RANK=0", FLUX "1 PMI_SIZE=2 PMI_RANK=1",
         FLUX "1 PMI_SIZE=2 PMI_RANK=1 FLUX_JOB_ID=f3X"},
    };

    (void)state;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct membership first = detect(cases[i][0]), second = detect(cases[i][1]);
        struct membership other = detect(cases[i][2]);

        assert_string_equal(first.id, second.id);
        assert_string_not_equal(first.id, other.id);
    }
}

static void a_step_started_from_a_slurm_shell_is_a_job(void **state)
{
    char variables[256];

    (void)state;
    snprintf(variables, sizeof variables, SHELL "SLURM_TASK_PID=%d", (int)getpid());
    assert_string_equal(detect(variables).id, "job4711.0");
}

static void a_lone_task_has_no_shared_id(void **state)
{
    struct membership job = detect(SRUN "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1");

    (void)state;
    assert_int_equal(job.rank, 0);
    assert_string_equal(job.id, "");
}

static void folders_have_safe_names(void **state)
{
    struct membership job = detect(SRUN "SLURM_PROCID=0"), alone = detect("HOME=/");
    char run[RUN_ID_SIZE], folder[160];

    (void)state;
    membership_name_run(&job, NULL, run);
    membership_name_folder(&job, run, "./solver", folder, sizeof folder);
    assert_string_equal(folder, "cuprof-job4711.0");
    membership_name_folder(&alone, "7", "/opt/my app\n$x", folder, sizeof folder);
    assert_string_equal(folder, "cuprof-my_app__x-7");
    membership_safe_name("-rf", folder, sizeof folder);
    assert_string_equal(folder, "_rf");
    job = detect(SRUN "SLURM_PROCID=0 SLURM_JOB_ID=../../x");
    assert_null(strchr(job.id, '/'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_come_from_the_innermost_launcher),
        cmocka_unit_test(stray_variables_make_no_job),
        cmocka_unit_test(ranks_share_an_id_and_jobs_do_not),
        cmocka_unit_test(a_step_started_from_a_slurm_shell_is_a_job),
        cmocka_unit_test(a_lone_task_has_no_shared_id),
        cmocka_unit_test(folders_have_safe_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
