/* `cuprof report`, and the same report as it is printed at the end of a run. */
#include "common/settings/units.h"
#include "report/commands/commands.h"
#include "report/commands/gate.h"
#include "report/rules/suppress.h"
#include "report/runs/summaries.h"
#include "report/util/output.h"
#include "report/views/views.h"

#include <stdlib.h>

enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_HTML };
enum { MAX_WORDS = 64 };
enum {
    OPTION_TOP = OPTION_FIRST_FREE,
    OPTION_SECTION,
    OPTION_STACKS,
    OPTION_EACH,
    OPTION_SUPPRESS,
    OPTION_SUMMARIZE,
    OPTION_FAIL_ON
};

static const char help[] =
    "Usage: cuprof report [OPTIONS] [TRACE|DIR|PACK...]\n"
    "Summarizes traces; with none named, the newest run in this folder.\n\n"
    "  -f, --format F           text (default), json, csv or html\n"
    "  -o, --output FILE        write there, not to standard output\n"
    "      --top N              rows in each text table (default up to 10), or all\n"
    "      --section LIST       only these tables, or all; csv takes one (default kernels)\n"
    "      --stacks             show full stacks\n"
    "      --each               after a job's report, every process's own\n" PROCESS_HELP CUT_HELP
        MINE_HELP STEPS_HELP
    "      --suppress FILE      silence the findings that this file lists\n"
    "      --fail-on LIST       exit 1 if one of these rules fires, or any\n"
    "      --summarize          print nothing, but prepare a large job for quick reports;\n"
    "                           under mpirun or srun, each rank takes a share\n\n"
    "Examples:\n"
    "  cuprof report --section sites,leaks --stacks\n"
    "  cuprof report --format html -o report.html cuprof-job4711.0\n"
    "  cuprof report --fail-on leak,growth --suppress known.txt\n";

static const struct option options[] = {
    {"format", required_argument, NULL, 'f'},
    {"output", required_argument, NULL, 'o'},
    {"top", required_argument, NULL, OPTION_TOP},
    {"section", required_argument, NULL, OPTION_SECTION},
    {"stacks", no_argument, NULL, OPTION_STACKS},
    {"each", no_argument, NULL, OPTION_EACH},
    {"suppress", required_argument, NULL, OPTION_SUPPRESS},
    {"summarize", no_argument, NULL, OPTION_SUMMARIZE},
    {"fail-on", required_argument, NULL, OPTION_FAIL_ON},
    PROCESS_OPTIONS,
    CUT_OPTIONS,
    STEPS_OPTION,
    MINE_OPTION,
    LAST_OPTIONS,
};

struct report_request {
    struct arena arena;
    struct view view;
    struct suppressions suppressions;
    int format;
    bool only_summarizes;
    const char *output;
    struct gate gate;
};

static const char *variable(const char *name)
{
    const char *text = getenv(name);

    return text && *text ? text : NULL;
}

static void set_top(struct view *view, size_t rows)
{
    view->top = rows;
    view->is_top_given = true;
}

static bool read_variables(struct report_request *request)
{
    const char *top = variable("CUPROF_TOP"), *stacks = variable("CUPROF_STACKS");
    const char *suppress = variable("CUPROF_SUPPRESS");
    uint64_t rows = 0;

    /* The wrapper or the shim has already spoken about a bad value. */
    if (top && (units_parse_count(top, &rows) || strcasecmp(top, "all") == 0))
        set_top(&request->view, rows ? rows : SIZE_MAX);
    if (stacks)
        units_parse_switch(stacks, &request->view.shows_stacks);
    return !suppress || suppressions_read(&request->suppressions, suppress);
}

static void add_sections(struct report_request *request, char *list)
{
    static const char *const names[] = {
#define SECTION(name, ...) name,
#include "report/tables/sections.def"
#undef SECTION
        NULL};

    for (char *name = strtok(list, ", "); name; name = strtok(NULL, ", ")) {
        const struct section *section = section_find(name);

        if (strcasecmp(name, "all") == 0)
            request->view.shows_all = true;
        else
            VEC_PUSH(&request->arena, request->view.sections,
                     section ? section
                             : &section_table[command_parse_word("--section", name, names)]);
    }
}

static bool parse(struct command_line *line, struct report_request *request)
{
    static const char *const formats[] = {"text", "json", "csv", "html", NULL};
    bool ok = read_variables(request);

    for (int option; (option = command_next(line)) != -1;) {
        if (option == 'f')
            request->format = command_parse_word("--format", optarg, formats);
        else if (option == 'o')
            request->output = optarg;
        else if (option == OPTION_TOP)
            set_top(&request->view, command_parse_top(optarg));
        else if (option == OPTION_SECTION)
            add_sections(request, optarg);
        else if (option == OPTION_STACKS)
            request->view.shows_stacks = true;
        else if (option == OPTION_EACH)
            request->view.shows_each = true;
        else if (option == OPTION_SUMMARIZE)
            request->only_summarizes = true;
        else if (option == OPTION_SUPPRESS)
            ok &= suppressions_read(&request->suppressions, optarg);
        else
            gate_parse_rules(&request->gate, optarg);
    }
    if (request->format == FORMAT_CSV &&
        (request->view.sections.count > 1 || request->view.shows_all))
        usage_error("--format csv holds one table; give --section one name");
    if (request->view.shows_all && request->view.sections.count)
        usage_error("--section all stands alone");
    request->view.is_selective = line->run.rank >= 0 || line->run.pid >= 0;
    return ok;
}

static void show(struct report_request *request, struct run *run)
{
    static void (*const views[])(const struct view *, struct run *) = {view_text, view_json,
                                                                       view_csv, view_html};

    run_suppress(run, &request->suppressions);
    views[request->format](&request->view, run);
}

static int finish(struct report_request *request, struct run *run, int status)
{
    arena_free(&request->arena);
    arena_free(&request->suppressions.arena);
    return run_close(run, status);
}

int command_report(int argc, char **argv)
{
    struct command_line line = {argc, argv, "f:o:", options, help, RUN_OPTIONS_DEFAULT};
    struct report_request request = {.view = view_for(stdout)};
    struct output output;
    struct run run = {0};

    if (!parse(&line, &request) || !command_find(&line, &run))
        return finish(&request, &run, EXIT_BAD_INPUT);
    if (request.only_summarizes) {
        summaries_save_share(&run, &line.run);
        return finish(&request, &run, 0);
    }
    if (request.format == FORMAT_HTML && run.sources.list.count < 64)
        line.run.chart_buckets = FINE_CHART;
    if (!run_read(&run, &line.run) || !output_open(&output, request.output))
        return finish(&request, &run, EXIT_BAD_INPUT);
    request.view.out = output.file;
    request.view.has_colour &= output.file == stdout;
    gate_attach(&request.gate, &run);
    show(&request, &run);
    return finish(&request, &run,
                  output_close(&output, true) ? gate_check(&request.gate) : EXIT_BAD_INPUT);
}

void report_print_final(struct run *run)
{
    struct report_request request = {.view = view_for(stderr)};

    read_variables(&request);
    show(&request, run);
    arena_free(&request.arena);
    arena_free(&request.suppressions.arena);
}
