/* Programs that do what a preloaded library tends to break. */
#include "tests/e2e/programs/support.h"

#include <cupti.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>

static int status_of(pid_t child)
{
    int status = -1;

    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

SCENARIO_BEFORE_CUDA(fork_first)
{
    for (size_t i = 1; i <= 2; i++) {
        pid_t child = fork();

        if (child == 0) {
            support_start();
            support_prime(i * 1000);
            support_kernels(inspect, 2);
            exit(0);
        }
        printf("child %d\n", status_of(child));
    }
}

static void *allocate_or_fork(void *index)
{
    MUST(cuCtxSetCurrent(context));
    for (int round = 0; index && round < 20000; round++)
        support_prime(KIB);
    for (int round = 0; !index && round < 10; round++) {
        pid_t child = fork();

        if (child == 0 && round % 2)
            execl("/bin/sh", "sh", "-c", "exit 7", (char *)NULL);
        if (child == 0)
            exit(7);
        printf("%d", status_of(child));
        fflush(stdout);
    }
    return NULL;
}

SCENARIO(fork_later)
{
    support_in_threads(allocate_or_fork, 2, 0);
}

/* Seen from the program, cuprof is the next library. Seen from cuprof, it would not be found. */
SCENARIO(next_symbol)
{
    printf("next %d\n", dlsym(RTLD_NEXT, "cuprof_receive") != NULL);
    printf("error %d\n", !dlsym(RTLD_DEFAULT, "cuNoSuchFunction") && dlerror());
    support_prime(KIB);
}

SCENARIO(run_path)
{
    printf("found %d\n", dlopen("libinterposer.so", RTLD_NOW | RTLD_LOCAL) != NULL);
    support_prime(KIB);
}

static void *allocate_and_launch(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    support_prime(KIB);
    support_kernels(inspect, 1);
    return unused;
}

static void *start_and_allocate(void *unused)
{
    support_start();
    return allocate_and_launch(unused);
}

SCENARIO_BEFORE_CUDA(small_stacks)
{
    support_in_threads(start_and_allocate, 1, strtoul(argument, NULL, 10) * KIB);
    support_in_threads(allocate_and_launch, 4, 32 * KIB);
}

SCENARIO_BEFORE_CUDA(change_folder)
{
    MUST(mkdir("elsewhere", 0777) || chdir("elsewhere"));
    start_and_allocate(NULL);
    MUST(chdir("/"));
    allocate_and_launch(NULL);
}

static bool is_drivers(int fd)
{
    char path[64], target[256] = "";

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof target - 1) > 0 && !strstr(target, ".cuprof");
}

/*
 * New files take the numbers of everything that was closed; a backtrace in a new thread then makes
 * libunwind validate addresses. The real driver cannot lose its own descriptors, hence the choice.
 */
SCENARIO(close_all)
{
    enum { FILES = 64, LAST = 4096 };
    int files[FILES], intact = 0;

    allocate_and_launch(NULL);
    for (int fd = STDERR_FILENO + 1; fd < LAST; fd++)
        if (!support_is("spare-driver") || !is_drivers(fd))
            close(fd);
    for (int i = 0; i < FILES; i++) {
        char name[32];

        snprintf(name, sizeof name, "own-%d", i);
        files[i] = open(name, O_RDWR | O_CREAT, 0666);
        MUST(pwrite(files[i], "mine", 4, 0) != 4);
    }
    support_in_threads(allocate_and_launch, 1, 0);
    for (int i = 0; i < 1000; i++)
        support_prime(KIB);
    support_sleep(300);
    for (int i = 0; i < FILES; i++)
        intact += lseek(files[i], 0, SEEK_CUR) == 0;
    printf("intact %d\n", intact);
}

static int handled_signals(void)
{
    struct sigaction action;
    int count = 0;

    for (int number = 1; number < SIGRTMIN - 2; number++)
        count += sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL;
    return count;
}

SCENARIO(process_state)
{
    CUdeviceptr block;
    sigset_t mask;

    support_prime(KIB);
    errno = EDOM;
    MUST(cuMemAlloc(&block, KIB));
    printf("errno kept %d\n", errno == EDOM);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("handlers %d, blocked %d\n", handled_signals(), !sigisemptyset(&mask));

    /* A thread of cuprof's that took this signal would end the process. */
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    if (support_is("signal") && kill(getpid(), SIGUSR1) == 0)
        printf("waited for %d\n", sigwaitinfo(&mask, NULL));
}

static __typeof__(cuptiActivityGetNextRecord) *next_record;
static atomic_int kernels_seen;

static void CUPTIAPI lend(uint8_t **bytes, size_t *size, size_t *max_records)
{
    *size = MIB;
    *bytes = malloc(*size);
    *max_records = 0;
}

static void CUPTIAPI count(CUcontext unused, uint32_t stream, uint8_t *bytes, size_t size,
                           size_t valid)
{
    (void)unused, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL; next_record(bytes, valid, &record) == CUPTI_SUCCESS;)
        kernels_seen += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(bytes);
}

static void CUPTIAPI ignore(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)unused, (void)domain, (void)id, (void)data;
}

static void *open_cupti(void)
{
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/",
                                          "/usr/local/cuda/extras/CUPTI/lib64/"};
    void *library = NULL;
    char path[128];

    for (size_t i = 0; !library && i < sizeof folders / sizeof *folders; i++) {
        snprintf(path, sizeof path, "%slibcupti.so.%d", folders[i], CUDA_VERSION / 1000);
        library = dlopen(path, RTLD_NOW);
    }
    MUST(!library);
    return library;
}

#define CUPTI(name) (__extension__(__typeof__(name) *) dlsym(library, #name))

static void profile_five_kernels(void *library)
{
    CUpti_SubscriberHandle subscriber;

    next_record = CUPTI(cuptiActivityGetNextRecord);
    MUST(CUPTI(cuptiSubscribe)(&subscriber, ignore, NULL));
    MUST(CUPTI(cuptiActivityRegisterCallbacks)(lend, count));
    MUST(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    support_start();
    support_prime(KIB);
    support_kernels(inspect, 5);
    MUST(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    printf("kernels seen %d\n", kernels_seen);
}

SCENARIO_BEFORE_CUDA(own_cupti)
{
    if (support_is("later")) {
        support_start();
        support_prime(KIB);
        support_kernels(bump, 3);
    }
    profile_five_kernels(open_cupti());
}

static atomic_bool stops_copying;

static void *keep_copying(void *block)
{
    MUST(cuCtxSetCurrent(context));
    for (CUstream stream = support_stream(); !stops_copying; usleep(100))
        MUST(cuMemsetD8Async((CUdeviceptr)block, 0, KIB, stream));
    return NULL;
}

static void launch_a_graph(void)
{
    CUstream stream = support_stream();
    CUgraphExec executable;
    CUgraph graph;

    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    support_launch(bump, 0, 0, 0, stream);
    MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    MUST(cuGraphLaunch(executable, stream));
    MUST(cuStreamSynchronize(stream));
}

/* The test puts a copy of CUPTI into the folder "second". Another thread gives the GPU work. */
SCENARIO(second_cupti)
{
    CUdeviceptr block;
    pthread_t thread;

    MUST(cuMemAlloc(&block, KIB));
    if (support_is("graph"))
        launch_a_graph();
    support_launch(bump, 0, 0, 100 * MS, support_stream());
    MUST(cuCtxSynchronize());
    MUST(pthread_create(&thread, NULL, keep_copying, (void *)block));

    void *library = dlopen("second/libcupti.so", RTLD_NOW);

    MUST(!library);
    profile_five_kernels(library);
    stops_copying = true;
    pthread_join(thread, NULL);
}
