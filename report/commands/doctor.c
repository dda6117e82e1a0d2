/* `cuprof doctor`: profiles a tiny CUDA program, and reads from its trace what works here. */
#include "common/settings/settings.h"
#include "report/commands/commands.h"
#include "report/commands/trial_trace.h"
#include "report/job/summarize.h"
#include "report/symbols/names.h"
#include "report/views/views.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>

static const char help[] =
    "Usage: cuprof doctor [-o DIR]\n"
    "Runs a tiny CUDA program under cuprof, and says what works and how to mend the rest.\n"
    "Exits 1 if anything does not work.\n\n"
    "  -o, --output DIR         the output folder to try; by default CUPROF_OUTPUT, or this one\n";

static const struct option options[] = {{"output", required_argument, NULL, 'o'}, LAST_OPTIONS};

static const struct source_check {
    bool needs_cupti;
    enum note_kind note;
    enum record_type proof;
    const char *opening, *what, *if_good, *remedy;
} source_checks[] = {
#define SAMPLE_SOURCE(name, needs_cupti, note, record, ...)                                        \
    {needs_cupti, note, record, __VA_ARGS__},
#include "common/trace/sample_sources.def"
};

struct doctor {
    struct arena arena;
    struct view view;
    const char *probe, *library;
    char said[400]; /* by the probe, when it fails */
    int failures;
};

static void verdict(struct doctor *doctor, const char *what, bool is_good, const char *words,
                    const char *remedy)
{
    const struct view *view = &doctor->view;

    text_style(view, is_good ? GOOD : WARNING);
    fputs(is_good ? "ok    " : "FAIL  ", view->out);
    text_style(view, PLAIN);
    text_paragraph(view, 6 + (size_t)fprintf(view->out, "%-16s", what), words);
    if (!is_good && remedy)
        text_paragraph(view, (size_t)fprintf(view->out, "%22s", ""), remedy);
    doctor->failures += !is_good;
}

static void find_parts(struct doctor *doctor)
{
    char *self = realpath("/proc/self/exe", NULL);
    int length = self ? (int)(names_basename(self) - self) : 0;

    doctor->probe = arena_format(&doctor->arena, "%.*scuprof-probe", length, self ? self : "");
    doctor->library = arena_format(&doctor->arena, "%.*slibcuprof.so", length, self ? self : "");
    if (access(doctor->library, R_OK) != 0)
        doctor->library =
            arena_format(&doctor->arena, "%.*s../libcuprof.so", length, self ? self : "");
    free(self);
}

static noreturn void become_probe(struct doctor *doctor, const char *folder, int messages)
{
    /* By descriptor, since LD_PRELOAD cannot quote a path with spaces. */
    int library = open(doctor->library, O_RDONLY);

    dup2(messages, STDERR_FILENO);
    for (const struct setting *setting = setting_table; setting->option; setting++)
        if (!setting->names_library)
            unsetenv(setting->variable);
    setenv("LD_PRELOAD", arena_format(&doctor->arena, "/proc/self/fd/%d", library), 1);
    setenv("CUPROF_OUTPUT", folder, 1);
    setenv("CUPROF_LEVEL", "3", 1);
    setenv("CUPROF_QUIET", "1", 1);
    alarm(60);
    execl(doctor->probe, doctor->probe, (char *)NULL);
    fprintf(stderr, "cannot run %s: %s", doctor->probe, strerror(errno));
    _exit(1);
}

static bool run_probe(struct doctor *doctor, const char *folder)
{
    int messages[2], status = -1;
    size_t size = 0;
    ssize_t got;

    if (fflush(stdout) != 0 || pipe2(messages, O_CLOEXEC) != 0)
        return false;

    pid_t pid = fork();

    if (pid == 0)
        become_probe(doctor, folder, messages[1]);
    close(messages[1]);
    while ((got = read(messages[0], doctor->said + size, sizeof doctor->said - 1 - size)) > 0)
        size += (size_t)got;
    close(messages[0]);
    doctor->said[strcspn(doctor->said, "\n")] = '\0';
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static const char *reason(const struct profile *profile, enum note_kind kind, const char *otherwise)
{
    VEC_EACH(note, profile->replay->recorded_notes)
        if (note->kind == kind)
            return catalog_string_or(&profile->replay->catalog, note->text, otherwise);
    return otherwise;
}

static void examine_source(struct doctor *doctor, const struct profile *profile,
                           const struct source_check *source, bool has_cupti)
{
    const char *noted = reason(profile, source->note, NULL),
               *problem = noted || !source->proof ? noted : "no sample arrived";

    /* What the hardware does not offer cannot be mended, and is no failure. */
    if (source->proof && (profile->replay->types_seen & ON(source->proof)))
        verdict(doctor, source->what, true,
                noted ? arena_format(&doctor->arena, "%s: %s", source->opening, noted)
                      : source->if_good,
                NULL);
    else if (source->needs_cupti && !has_cupti)
        verdict(doctor, source->what, false, "needs CUPTI", NULL);
    else if (problem)
        verdict(doctor, source->what, false, problem, source->remedy);
}

static void examine(struct doctor *doctor, struct profile *profile)
{
    const struct site_memory *used =
        profile->model.memory.sites.count ? profile->model.memory.sites.at[0] : NULL;
    const char *slow = reason(profile, NOTE_SLOW_STACKS, NULL),
               *gpu = rank_devices(&profile->model, true);
    bool has_stack = used && used->stack->frames.count,
         has_kernels = profile->model.kernels.launches && !replay_has_estimates(profile->replay);
    bool has_uvm = uvm_moved(&profile->model.unified.totals);

    verdict(doctor, "driver", true,
            arena_format(&doctor->arena, "%s%s", gpu ? gpu : "a kernel ran",
                         profile->replay->header.identity.options & TRACE_SIMULATED ? " (simulated)"
                                                                                    : ""),
            NULL);
    verdict(doctor, "unwinding", has_stack && !slow,
            slow        ? slow
            : has_stack ? "libunwind gives stacks"
                        : "allocations have no stack",
            "Install libunwind (Debian: libunwind8), or give its path in CUPROF_LIBUNWIND.");
    verdict(doctor, "CUPTI", has_kernels,
            has_kernels ? "kernels and copies are timed"
                        : reason(profile, NOTE_NO_GPU_ACTIVITY, "it gave no record of a kernel"),
            "Install the CUPTI that matches the driver (it is part of the CUDA toolkit) and give "
            "its path in CUPROF_CUPTI. No other profiler may be attached.");
    verdict(
        doctor, "unified memory", has_uvm,
        has_uvm        ? "migrations and faults are counted"
        : !has_kernels ? "needs CUPTI"
                       : reason(profile, NOTE_NO_UVM, "no migration was reported"),
        has_kernels
            ? "The counters need Linux with the nvidia-uvm module, and are off under MPS and WSL."
            : NULL);
    for (size_t i = 0; i < COUNT_OF(source_checks); i++)
        examine_source(doctor, profile, &source_checks[i], has_kernels);
}

static void check(struct doctor *doctor, const char *folder)
{
    struct run run = {0};
    bool has_run = run_probe(doctor, folder);

    sources_add_quietly(&run.sources, folder, NULL);
    if (!has_run)
        verdict(doctor, "driver", false,
                doctor->said[0] ? doctor->said : "the test program crashed or hung",
                "Check that nvidia-smi sees a GPU from here, and that CUDA_VISIBLE_DEVICES does "
                "not hide it. Traces can be read without one.");
    else if (!run.sources.list.count || !run_read(&run, &RUN_OPTIONS_DEFAULT))
        verdict(doctor, "tracing", false,
                doctor->said[0] ? doctor->said : "the test program left no trace",
                "Set TMPDIR to a folder with room.");
    else
        examine(doctor, run.profiles.at[0]);
    VEC_EACH(source, run.sources.list)
        unlink(source->path);
    run_close(&run, 0);
}

/* A folder that nobody asked about gets a line only if there is something to say. */
static void check_output(struct doctor *doctor, const char *named)
{
    const char *folder = named ? named : getenv("CUPROF_OUTPUT");
    bool is_mapped = false;

    folder = folder && *folder ? folder : ".";

    const char *problem = trial_trace_write(&doctor->arena, folder, &is_mapped);
    const char *shown = strcmp(folder, ".") == 0 ? "the current folder" : folder;

    if (problem)
        verdict(doctor, "output folder", false,
                arena_format(&doctor->arena, "no trace can be kept in %s: %s", shown, problem),
                "Choose another folder with -o or CUPROF_OUTPUT.");
    else if (named || !is_mapped)
        verdict(doctor, "output folder", true,
                arena_format(&doctor->arena, "%s %s", shown,
                             is_mapped ? "takes traces"
                                       : "refuses shared mappings, so a crash or a kill loses the "
                                         "last 0.1 s of records"),
                NULL);
}

int command_doctor(int argc, char **argv)
{
    struct command_line line = {argc, argv, "o:", options, help, RUN_OPTIONS_DEFAULT};
    struct doctor doctor = {.view = view_for(stdout)};
    const char *temporary = getenv("TMPDIR"), *output = NULL;
    char *folder = arena_format(&doctor.arena, "%s/cuprof-doctor-XXXXXX",
                                temporary && *temporary ? temporary : "/tmp");

    while (command_next(&line) != -1)
        output = optarg;
    if (optind < argc)
        usage_error("doctor takes no arguments; name an output folder with -o");
    find_parts(&doctor);
    if (access(doctor.library, R_OK) != 0) {
        verdict(&doctor, "installation", false,
                "libcuprof.so is missing, so this cuprof can only read traces",
                "Build it where the CUDA headers are: scripts/setup fetches them.");
    } else if (!mkdtemp(folder)) {
        verdict(&doctor, "tracing", false,
                arena_format(&doctor.arena, "cannot make %s: %s", folder, strerror(errno)),
                "Set TMPDIR to a writable folder.");
    } else {
        check(&doctor, folder);
        rmdir(folder);
        check_output(&doctor, output);
    }
    arena_free(&doctor.arena);
    return doctor.failures ? EXIT_GATE_FAILED : 0;
}
