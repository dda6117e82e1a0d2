/* `cuprof export`: hands a run to other tools. */
#include "report/commands/commands.h"
#include "report/exports/dataset.h"
#include "report/exports/exports.h"
#include "report/runs/idle_workers.h"

enum { OPTION_WEIGHT = OPTION_FIRST_FREE };

static const char help[] =
    "Usage: cuprof export --format F [OPTIONS] [TRACE|DIR|PACK...]\n\n"
    "  -f, --format F           perfetto (a timeline), folded (for flame graphs), sqlite,\n"
    "                           or dataset (a folder of tables, for queries across runs)\n"
    "  -o, --output FILE        write there, not to standard output; sqlite and dataset need it\n"
    "      --weight W           for folded: bytes (default), count, migration, gpu-time\n"
    "                           or idle-time\n" PROCESS_HELP CUT_HELP MINE_HELP STEPS_HELP "\n"
    "Examples:\n"
    "  cuprof export --format perfetto -o timeline.json\n"
    "  cuprof export --format folded --weight gpu-time | flamegraph.pl > kernels.svg\n";

static const struct option options[] = {
    {"format", required_argument, NULL, 'f'},
    {"output", required_argument, NULL, 'o'},
    {"weight", required_argument, NULL, OPTION_WEIGHT},
    PROCESS_OPTIONS,
    CUT_OPTIONS,
    STEPS_OPTION,
    MINE_OPTION,
    LAST_OPTIONS,
};

static void export_process(const struct exporter *exporter, struct export *export, struct run *run,
                           struct profile *profile)
{
    export->process++;
    profile->observer = exporter->observe;
    profile->observer_context = export;
    if (exporter->begin_process)
        exporter->begin_process(export, profile);
    run_replay(run, profile);
    exporter->end_process(export, profile);
    if (!replay_is_complete(profile->replay) || replay_lost_records(profile->replay))
        complain("%s is partial or has lost records; cuprof report says what is missing",
                 replay_process_name(profile->replay));
}

/* A job is built from the profiles if they are few, and else from another reading. */
static bool export_processes(const struct exporter *exporter, struct export *export,
                             struct run *run, const struct run_options *wanted)
{
    bool holds = exporter->needs_job && !run_is_large(run, wanted);
    size_t readable = 0;

    VEC_EACH(source, run->sources.list) {
        struct profile *profile = run_open(run, source, wanted);

        if (!profile)
            continue;
        run->sources.list.at[readable++] = *source;
        export_process(exporter, export, run, profile);
        if (holds)
            VEC_PUSH(&run->sources.arena, run->profiles, profile);
        else
            run_release(run, profile, wanted);
    }
    run->sources.list.count = readable;
    run_sort(run);
    if (exporter->needs_job && !holds && readable)
        return run_read(run, wanted);
    return run_check_any(run, wanted);
}

static bool export_run(const struct exporter *exporter, struct export *export, struct run *run,
                       const struct run_options *wanted)
{
    idle_workers_drop(&run->sources);
    export->run = run;
    export->has_several = run->sources.list.count > 1;
    export->epoch_ns = UINT64_MAX;
    VEC_EACH(source, run->sources.list)
        export->epoch_ns = source->started_unix_ns
                               ? smaller(export->epoch_ns, source->started_unix_ns)
                               : export->epoch_ns;
    if (exporter->begin && !exporter->begin(export))
        return false;

    bool has_any = export_processes(exporter, export, run, wanted);

    return (!exporter->end || exporter->end(export)) && has_any;
}

static int export_dataset(struct command_line *line, const char *folder)
{
    struct run run = {0};

    if (!folder || strcmp(folder, "-") == 0)
        usage_error("this format needs -o with the name of a folder");

    bool ok = command_find(line, &run) && run_read(&run, &line->run) && dataset_write(&run, folder);

    return run_close(&run, ok ? 0 : EXIT_BAD_INPUT);
}

int command_export(int argc, char **argv)
{
    static const char *const formats[] = {"perfetto", "folded", "sqlite", "dataset", NULL};
    static const struct exporter *const exporters[] = {&perfetto_exporter, &folded_exporter,
                                                       &sqlite_exporter, NULL};
    struct command_line line = {argc, argv, "f:o:", options, help, RUN_OPTIONS_DEFAULT};
    size_t format = SIZE_MAX;
    struct export export = {0};
    const char *path = NULL;
    struct run run = {0};

    for (int option; (option = command_next(&line)) != -1;) {
        if (option == 'f')
            format = (size_t)command_parse_word("--format", optarg, formats);
        else if (option == 'o')
            path = optarg;
        else
            export.weight = (enum weight)command_parse_word("--weight", optarg, weight_names);
    }
    if (format == SIZE_MAX)
        usage_error("export needs --format perfetto, folded, sqlite or dataset");

    const struct exporter *exporter = exporters[format];

    if (!exporter)
        return export_dataset(&line, path);

    if (!command_find(&line, &run) || !output_open(&export.output, path))
        return run_close(&run, EXIT_BAD_INPUT);
    if (exporter->needs_file && !export.output.draft)
        usage_error("this format needs -o with the name of a plain file");

    bool ok = output_close(&export.output, export_run(exporter, &export, &run, &line.run));

    return run_close(&run, ok ? 0 : EXIT_BAD_INPUT);
}
