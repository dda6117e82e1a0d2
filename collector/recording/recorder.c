#include "collector/recording/recorder.h"

#include "collector/recording/digester.h"
#include "collector/recording/prelude.h"
#include "collector/recording/thread.h"
#include "common/trace/folder.h"
#include "common/util/heat.h"
#include "common/util/patience.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

HOT_DATA struct profiled_process process;

HOT_DATA static struct trace_writer *_Atomic writer;
static atomic_bool is_handing_over;
static char bad_variables[512];
static char *first_folder;
static struct stat first_stderr;

/* The program may rewrite its environment in place, as setproctitle does. */
static const char *keep(const char *text)
{
    return text ? strdup(text) : NULL;
}

/* A process that comes here by exec has the time until then in the trace of its former program. */
static uint64_t end_of_former_trace(void)
{
    const char *folder = getenv("CUPROF_OUTPUT");
    uint64_t seen = folder ? trace_folder_last_seen_of(folder, getpid()) : 0;

    return since(clock_origin_unix_ns(CLOCK_MONOTONIC), seen);
}

/* The wrapper knows when it started the program, which counts the time the loader took. */
static uint64_t start_time(void)
{
    const char *text = getenv(VARIABLE_STARTED);
    uint64_t now = clock_now();
    char *end;

    if (!text || strtol(text, &end, 10) != getpid() || *end != ':')
        return now;

    uint64_t started = strtoull(end + 1, NULL, 10), former = end_of_former_trace();

    process.is_named_program = true;
    if (started < former)
        started = former;
    return started && started < now ? started : now;
}

static void prepare(void)
{
    struct settings *settings = &process.settings;
    const char *run = getenv(VARIABLE_RUN);

    process.epoch_ns = start_time();
    *settings = settings_defaults();
    settings_read_environment(settings, bad_variables, sizeof bad_variables);
    settings->output = keep(settings->output);
    settings->range = keep(settings->range);
    settings->cupti = keep(settings->cupti);
    settings->libunwind = keep(settings->libunwind);
    process.is_wrapped = run && *run;
    if (process.is_wrapped)
        membership_safe_name(run, process.run_id, sizeof process.run_id);
    first_folder = getcwd(NULL, 0);
    fstat(STDERR_FILENO, &first_stderr);
}

void recorder_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare);
}

bool recorder_has_stderr(void)
{
    struct stat now;

    return fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino;
}

/*
 * A closed pipe or a file at its size limit must not signal the program on our account. The calls
 * are raw because the C library's are cancellation points.
 */
static void write_without_signals(const char *text, size_t size)
{
    sigset_t raised, saved, pending;
    struct timespec no_wait = {0};

    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised, &saved);
    sigpending(&pending);
    if (syscall(SYS_write, STDERR_FILENO, text, size) < 0 && (errno == EPIPE || errno == EFBIG) &&
        !sigismember(&pending, SIGPIPE) && !sigismember(&pending, SIGXFSZ))
        syscall(SYS_rt_sigtimedwait, &raised, NULL, &no_wait, _NSIG / 8);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void recorder_warn(const char *format, ...)
{
    char line[768] = "cuprof: ";
    size_t length = strlen(line);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = '?';
    line[length++] = '\n';
    if (recorder_has_stderr())
        write_without_signals(line, length);
}

static void warn_stopped(enum trace_stop reason, int error)
{
    static const char *const causes[] = {
        [STOP_SIZE_LIMIT] = "the trace has reached its size limit",
        [STOP_TRUNCATED] = "the trace was truncated",
        [STOP_DISK_SHARE] = "the trace has taken its share of the disk's free space",
        [STOP_NO_DIGEST] = "cuprof-digest could not fold the oldest records into totals",
    };

    recorder_warn("recording stopped: %s; the program runs on",
                  reason == STOP_WRITE_FAILED ? strerror(error) : causes[reason]);
}

static char *choose_folder(void)
{
    const char *output = process.settings.output;
    char name[160], *folder;

    if (!output) {
        membership_name_folder(&process.membership, process.run_id, program_invocation_name, name,
                               sizeof name);
        output = name;
    }
    if (output[0] == '/' || !first_folder)
        return strdup(output);
    return asprintf(&folder, "%s/%s", first_folder, output) < 0 ? NULL : folder;
}

static void describe(struct trace_identity *identity, bool simulated)
{
    const struct settings *settings = &process.settings;
    bool paused = settings->paused || settings->range || settings->delay_ns;

    identity->options =
        (settings->deep ? TRACE_DEEP : 0) | (simulated ? TRACE_SIMULATED : 0) |
        (settings->whole_graphs ? TRACE_WHOLE_GRAPHS : 0) | (settings->light ? TRACE_LIGHT : 0) |
        (settings->skips_host ? TRACE_NO_HOST : 0) | (paused ? TRACE_STARTS_PAUSED : 0);
    identity->pid = (uint32_t)getpid();
    identity->level = settings->level;
    identity->rank = process.membership.rank;
    identity->ranks = process.membership.ranks;
    identity->pooled = settings->pooled;
    identity->started_unix_ns = clock_origin_unix_ns(CLOCK_MONOTONIC) + process.epoch_ns;
    memcpy(identity->run, process.run_id, sizeof identity->run);
    gethostname(identity->host, sizeof identity->host - 1);
    snprintf(identity->program, sizeof identity->program, "%s", program_invocation_name);
}

static void limit_size(struct trace_writer_config *config)
{
    uint64_t keep = process.settings.keep, most = process.settings.max_size;
    bool folds = keep || !most;
    const char *problem = folds ? digester_prepare(recorder_report_tool()) : NULL;

    if (keep && digester_would_be_adopted())
        problem = "the program adopts orphans, as process 1 does, and would see cuprof's process";
    config->max_size = keep && (!most || keep < most) ? keep : most;
    config->minds_disk = !keep && !most;
    config->start_digester = folds && !problem ? digester_start : NULL;
    if (keep && problem)
        recorder_warn("--keep cannot work: %s; recording will stop at that size", problem);
}

bool recorder_open(bool simulated)
{
    /* Static, because the calling thread's stack may be small. */
    static struct trace_writer_config config;
    char program[48], host[48], rank[24] = "", stem[160];

    _Static_assert(sizeof config.identity.run == sizeof process.run_id, "run ids have one size");
    if (bad_variables[0])
        recorder_warn("%s; using the default", bad_variables);
    process.membership = membership_detect();
    if (!process.is_wrapped)
        membership_name_run(&process.membership, first_folder, process.run_id);
    else if (process.membership.restarts && membership_namer_of(process.run_id))
        membership_name_restart(process.run_id, process.membership.restarts);
    process.folder = choose_folder();
    if (!process.folder)
        return false;
    describe(&config.identity, simulated);
    membership_safe_name(program_invocation_name, program, sizeof program);
    membership_safe_name(config.identity.host, host, sizeof host);
    if (process.membership.rank >= 0)
        snprintf(rank, sizeof rank, "rank%d-", process.membership.rank);
    snprintf(stem, sizeof stem, "%s%s-%s-%u", rank, program, host, config.identity.pid);
    config.folder = process.folder;
    config.stem = stem;
    config.epoch_ns = process.epoch_ns;
    limit_size(&config);
    config.on_stop = warn_stopped;

    struct trace_writer *opened = trace_writer_open(&config);

    config.stem = NULL;
    if (opened)
        trace_writer_progress(opened)->restarts = process.membership.restarts;
    is_handing_over = true;
    if (opened)
        prelude_hand_over(opened);
    writer = opened;
    is_handing_over = false;
    if (!writer)
        recorder_warn("cannot write a trace in %s: %s; the program runs without cuprof",
                      process.folder, strerror(errno));
    return writer != NULL;
}

bool recorder_is_open(void)
{
    return writer != NULL;
}

void recorder_finish(int exit_status)
{
    struct trace_writer *open = writer;

    if (open)
        trace_writer_finish(open, exit_status);
}

void recorder_after_fork(void)
{
    struct trace_writer *parents = atomic_exchange(&writer, NULL);

    if (parents)
        trace_writer_detach(parents);
    prelude_after_fork();
    is_handing_over = false;
    process.epoch_ns = clock_now();
}

bool recorder_write(const struct record *record)
{
    struct trace_writer *open = atomic_load_explicit(&writer, memory_order_acquire);

    return open ? trace_writer_write(open, record)
                : this_thread.writes_early && prelude_write(record);
}

/* It waits out the hand-over: a record that is defined without one of its parts stays that way. */
static uint32_t define_early(struct record *definition)
{
    struct patience patience = {NS_PER_S};
    uint32_t id = prelude_define(definition);

    while (!id && is_handing_over && patience_nap(&patience))
        continue;

    struct trace_writer *open = writer;

    return id || !open ? id : trace_writer_define(open, definition);
}

uint32_t recorder_define(struct record *definition)
{
    struct trace_writer *open = writer;

    if (open)
        return trace_writer_define(open, definition);
    return this_thread.writes_early ? define_early(definition) : 0;
}

struct trace_progress *recorder_progress(void)
{
    static struct trace_progress unread;
    struct trace_writer *open = writer;

    return USUALLY(open) ? trace_writer_progress(open) : &unread;
}

const char *recorder_path(void)
{
    struct trace_writer *open = writer;

    return open ? trace_writer_path(open) : "";
}

void recorder_drain(void)
{
    struct trace_writer *open = writer;

    if (open)
        trace_writer_drain(open);
}

char *recorder_installed_path(const char *name)
{
    Dl_info self;
    char *given = NULL, *library = NULL, *path = NULL;

    if (!dladdr(&process, &self) || !self.dli_fname)
        return NULL;

    bool is_relative = self.dli_fname[0] != '/' && first_folder;

    if (asprintf(&given, "%s/%s", is_relative ? first_folder : "", self.dli_fname) < 0)
        return NULL;
    library = realpath(given, NULL);
    if (library &&
        asprintf(&path, "%.*s/%s", (int)(strrchr(library, '/') - library), library, name) < 0)
        path = NULL;
    free(library);
    free(given);
    return path;
}

const char *recorder_report_tool(void)
{
    static char *tool;

    if (tool)
        return tool;
    tool = recorder_installed_path("cuprof/cuprof-report");
    if (tool && access(tool, X_OK) == 0)
        return tool;
    free(tool);
    return tool = recorder_installed_path("cuprof-report");
}
