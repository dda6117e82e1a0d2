#include "collector/host/last_thread.h"

#include "common/util/clock.h"
#include "common/util/proc.h"
#include "common/util/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NS (20 * NS_PER_MS)

static pid_t owner;
static sigset_t first_mask;

/* Counted without a descriptor, which would shift the program's numbers. */
static bool has_no_other_threads(void)
{
    enum { FOLDER_LINKS = 2, FIRST_AND_THIS = 2 };
    unsigned workers = worker_count();
    struct stat tasks;

    return stat("/proc/self/task", &tasks) == 0 && workers == worker_count() &&
           tasks.st_nlink == FOLDER_LINKS + FIRST_AND_THIS + workers;
}

/* No worker can do this: exit handlers wait for them, and the sampler has no descriptors. */
static void *exit_when_alone(void *unused)
{
    struct proc_status first;

    (void)unused;
    while (!has_no_other_threads() || proc_read_status(owner, &first) || !has_no_other_threads())
        clock_sleep(PERIOD_NS);
    pthread_sigmask(SIG_SETMASK, &first_mask, NULL);
    exit(0);
}

static void on_first_thread_exit(void *unused)
{
    pthread_t thread;
    sigset_t all;

    (void)unused;
    if (getpid() != owner || !worker_count() || access("/proc/self/task", F_OK) != 0)
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &first_mask);
    if (pthread_create(&thread, NULL, exit_when_alone, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &first_mask, NULL);
}

void last_thread_prepare(void)
{
    pthread_key_t key;

    owner = getpid();
    if (syscall(SYS_gettid) == owner && pthread_key_create(&key, on_first_thread_exit) == 0)
        pthread_setspecific(key, &owner);
}
