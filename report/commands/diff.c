/* `cuprof diff`: what changed between two runs, and whether that is allowed. */
#include "report/commands/commands.h"
#include "report/commands/gate_facts.h"
#include "report/commands/limits.h"
#include "report/runs/job.h"
#include "report/util/json.h"
#include "report/views/layer_diff.h"
#include "report/views/views.h"

#include <stdlib.h>

enum { OPTION_FAIL_IF = OPTION_FIRST_FREE, OPTION_TOP, CULPRITS = 3 };

#define DEFAULT_LIMIT "leaked_bytes>+0"

static const char help[] =
    "Usage: cuprof diff [OPTIONS] BEFORE AFTER\n"
    "Compares two runs, each a trace, a folder or a pack. Exits 1 past a limit, and 2\n"
    "if it cannot check one.\n\n"
    "      --fail-if LIMIT      may be repeated; without it the limit is '" DEFAULT_LIMIT "'\n"
    "  -f, --format F           text (default) or json\n"
    "      --top N              changes to list (default 10), or all\n" PROCESS_HELP CUT_HELP
        MINE_HELP STEPS_HELP "\n"
    "A limit is a metric, > or <, and an amount: +5% or +64M from before, or a fixed 2G.\n"
    "\nExample:\n"
    "  cuprof diff --fail-if 'peak_bytes>+5%' --fail-if 'kernel_ns>+10%' main-run branch-run\n\n"
    "Metrics:\n"
#define METRIC(id, name, ...) "  " name "\n"
#include "report/tables/metrics.def"
#undef METRIC
    ;

static const struct option options[] = {
    {"fail-if", required_argument, NULL, OPTION_FAIL_IF},
    {"format", required_argument, NULL, 'f'},
    {"top", required_argument, NULL, OPTION_TOP},
    PROCESS_OPTIONS,
    CUT_OPTIONS,
    STEPS_OPTION,
    MINE_OPTION,
    LAST_OPTIONS,
};

struct ranked {
    const struct change *change;
    enum metric metric;
    double importance;
};

struct diff {
    struct arena arena;
    struct comparison comparison;
    struct layer_matching matching;
    struct gate_facts facts[2];
    enum diff_side reading;
    struct view view;
    VEC(struct limit) limits;
    VEC(struct ranked) ranked;
    struct layer_changes layers;
    VEC(const char *) failures, unchecked;
    size_t passed;
    bool is_json, has_own_limits;
};

static int by_importance(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;

    if (a->importance != b->importance)
        return a->importance < b->importance ? 1 : -1;
    return a->metric != b->metric ? (int)a->metric - (int)b->metric
                                  : strcmp(a->change->label, b->change->label);
}

/* Bytes and times are ranked together, each by its share of the larger run's total. */
static void rank_changes(struct diff *diff)
{
    const struct comparison *comparison = &diff->comparison;

    VEC_EACH(change, comparison->changes) {
        for (int metric = 0; metric < METRICS; metric++) {
            uint64_t moved =
                distance((*change)->value[BEFORE][metric], (*change)->value[AFTER][metric]);

            if (moved && !comparison->unknown[BEFORE][metric] &&
                !comparison->unknown[AFTER][metric])
                VEC_PUSH(&diff->arena, diff->ranked,
                         (struct ranked){*change, (enum metric)metric,
                                         ratio(moved, larger(comparison->total[BEFORE][metric],
                                                             comparison->total[AFTER][metric]))});
        }
    }
    if (diff->ranked.count)
        qsort(diff->ranked.at, diff->ranked.count, sizeof *diff->ranked.at, by_importance);
}

static const char *describe_failure(struct diff *diff, const struct limit *limit)
{
    struct arena *arena = &diff->arena;
    enum metric metric = limit->metric;
    uint64_t before = diff->comparison.total[BEFORE][metric],
             after = diff->comparison.total[AFTER][metric];
    const char *words = arena_format(
        arena, "%s: from %s to %s, %s", limit->text, comparison_amount(arena, metric, before),
        comparison_amount(arena, metric, after), comparison_delta(arena, metric, before, after));
    size_t named = 0;

    VEC_EACH(each, diff->ranked) {
        uint64_t earlier = each->change->value[BEFORE][metric],
                 later = each->change->value[AFTER][metric];

        if (each->metric == metric && (later > earlier) == limit->is_upper && named++ < CULPRITS)
            words =
                arena_format(arena, "%s; %s in %s", words,
                             comparison_delta(arena, metric, earlier, later), each->change->label);
    }
    return words;
}

static void add_process(void *context, const struct profile *profile)
{
    struct diff *diff = context;

    comparison_add(&diff->comparison, diff->reading, profile);
    layer_changes_add(&diff->matching, diff->reading, &profile->model);
    gate_facts_add(&diff->facts[diff->reading], profile);
}

static void add_job(void *context, const struct job *job)
{
    struct diff *diff = context;

    comparison_add_job(&diff->comparison, diff->reading, job);
    gate_facts_add_job(&diff->facts[diff->reading], job);
}

static void add_run(struct diff *diff, enum diff_side side, struct run *run)
{
    diff->reading = side;
    diff->facts[side].run = run;
    run->visitor = (struct run_visitor){add_process, add_job, diff};
    job_visit(run);
}

static void doubt(struct diff *diff, enum diff_side side, enum metric metric, const char *why)
{
    if (why && !diff->comparison.unknown[side][metric])
        diff->comparison.unknown[side][metric] =
            arena_format(&diff->arena, "is incomplete: %s", why);
}

/* The comparison knows what each trace lacks. This adds what the run as a whole does. */
static void find_gaps(struct diff *diff, enum diff_side side)
{
    static const enum metric need_order[] = {M_GPU_BUSY_NS, M_WAITING_NS, M_STEP_NS,
                                             M_STEP_IDLE_NS};
    struct gate_facts *own = &diff->facts[side], *other = &diff->facts[!side];
    const char *why = gate_why_unfit(own);

    if (!why && own->is_windowed && !other->is_windowed)
        why = "only a part of the run was recorded, but all of the other one";
    for (int metric = 0; metric < METRICS; metric++)
        doubt(diff, side, (enum metric)metric, why);
    for (size_t i = 0; i < COUNT_OF(need_order) && own->has_late_time; i++)
        doubt(diff, side, need_order[i], "some records came too late for --keep");
    for (int metric = M_LAUNCHES; metric <= M_COPY_BYTES && own->lacks_graph_work; metric++)
        doubt(diff, side, (enum metric)metric, "its graphs left no record");
    if (own->doubts_cupti)
        doubt(diff, side, M_MIGRATED_BYTES, "some GPU activity left no record");
    doubt(diff, side, M_FINDINGS, gate_why_findings_are_short(own, other));
}

static void cannot_check(struct diff *diff, const char *what, enum diff_side side,
                         enum metric metric, const char *why)
{
    const char *words =
        arena_format(&diff->arena, "%s cannot be checked: the %s run's %s %s", what,
                     side == BEFORE ? "earlier" : "later", metric_table[metric].name, why);

    complain("%s", words);
    VEC_PUSH(&diff->arena, diff->unchecked, words);
}

static int check_limits(struct diff *diff)
{
    const struct comparison *comparison = &diff->comparison;

    VEC_EACH(limit, diff->limits) {
        const char *before = limit->sign ? comparison->unknown[BEFORE][limit->metric] : NULL;
        const char *after = comparison->unknown[AFTER][limit->metric];

        if (before || after) {
            cannot_check(diff, limit->text, before ? BEFORE : AFTER, limit->metric,
                         before ? before : after);
        } else if (limit_is_passed(limit, comparison->total[BEFORE][limit->metric],
                                   comparison->total[AFTER][limit->metric])) {
            VEC_PUSH(&diff->arena, diff->failures, describe_failure(diff, limit));
        } else {
            diff->passed++;
        }
    }
    /* With no limit of the user's, it is the comparison itself that is asked for. */
    for (int side = BEFORE; side <= AFTER && !diff->has_own_limits; side++)
        if (comparison->unlike[side])
            cannot_check(diff, "GPU work", (enum diff_side)side, M_LAUNCHES,
                         comparison->unlike[side]);
    return diff->failures.count ? EXIT_GATE_FAILED : diff->unchecked.count ? EXIT_BAD_INPUT : 0;
}

static const char *total_words(struct diff *diff, enum diff_side side, enum metric metric)
{
    const char *unknown = diff->comparison.unknown[side][metric];
    uint64_t value = diff->comparison.total[side][metric];

    if (unknown && !value)
        return NULL;
    return arena_format(&diff->arena, "%s%s", comparison_amount(&diff->arena, metric, value),
                        unknown ? "*" : "");
}

static void print_totals(struct diff *diff)
{
    static const struct section section = {"totals", .flags = ALL_ROWS};
    struct table table = {&diff->arena, &section};

    TABLE_COLUMNS(&table, {NULL, "Totals"}, {NULL, "before"}, {NULL, "after"}, {NULL, "change"});
    for (int i = 0; i < METRICS; i++) {
        enum metric metric = (enum metric)i;
        uint64_t before = diff->comparison.total[BEFORE][i],
                 after = diff->comparison.total[AFTER][i];
        bool is_unsure = diff->comparison.unknown[BEFORE][i] || diff->comparison.unknown[AFTER][i];

        if (!before && !after)
            continue;
        TABLE_ROW(&table, 0, text(metric_table[i].name), text(total_words(diff, BEFORE, metric)),
                  text(total_words(diff, AFTER, metric)),
                  text(is_unsure ? NULL : comparison_delta(&diff->arena, metric, before, after)));
        if (is_unsure)
            table.footnote =
                "- was not measured; * is incomplete, or was not measured like the other.";
    }
    text_table(&diff->view, &table);
}

static void print_changes(struct diff *diff)
{
    static const struct section section = {"changes"};
    struct arena *arena = &diff->arena;
    struct table table = {arena, &section};

    TABLE_COLUMNS(&table, {NULL, "Largest changes"}, {NULL, "metric"}, {NULL, "before"},
                  {NULL, "after"}, {NULL, "change"});
    VEC_EACH(each, diff->ranked) {
        const struct change *change = each->change;
        uint64_t before = change->value[BEFORE][each->metric],
                 after = change->value[AFTER][each->metric];

        TABLE_ROW(
            &table, 0, text(change->label), text(metric_table[each->metric].name),
            text(change->exists[BEFORE] ? comparison_amount(arena, each->metric, before) : "new"),
            text(change->exists[AFTER] ? comparison_amount(arena, each->metric, after) : "gone"),
            text(comparison_delta(arena, each->metric, before, after)));
    }
    text_table(&diff->view, &table);
}

static void print_text(struct diff *diff, bool is_simulated)
{
    const struct view *view = &diff->view;

    fputs(is_simulated ? "cuprof diff  SIMULATED\n" : "cuprof diff\n", view->out);
    print_totals(diff);
    layer_diff_text(view, &diff->arena, &diff->layers);
    print_changes(diff);
    fputc('\n', view->out);
    VEC_EACH(failure, diff->failures) {
        text_style(view, WARNING);
        text_paragraph(view, (size_t)fprintf(view->out, "FAILED  "), *failure);
        text_style(view, PLAIN);
    }
    fprintf(view->out, "%zu of %zu limit%s held%s.\n", diff->passed, diff->limits.count,
            PLURAL(diff->limits.count), diff->unchecked.count ? "; not all could be checked" : "");
}

static void put_value(struct json *json, const char *key, enum metric metric, bool is_known,
                      uint64_t value)
{
    if (is_known && unit_is_real(metric_table[metric].unit))
        json_real(json, key, comparison_cell(metric, value).real);
    else
        json_maybe(json, key, is_known, value);
}

static void print_json(struct diff *diff, bool is_simulated)
{
    const struct comparison *comparison = &diff->comparison;
    struct json json = {stdout, .indented_depth = 2};

    json_open(&json, NULL, '{');
    json_number(&json, "format", 1);
    json_flag(&json, "simulated", is_simulated);
    json_open(&json, "totals", '{');
    for (int i = 0; i < METRICS; i++) {
        json_open(&json, metric_table[i].name, '{');
        for (int side = BEFORE; side <= AFTER; side++)
            put_value(&json, side == BEFORE ? "before" : "after", (enum metric)i,
                      !comparison->unknown[side][i], comparison->total[side][i]);
        json_close(&json, '}');
    }
    json_close(&json, '}');
    json_open(&json, "changes", '[');
    VEC_EACH(each, diff->ranked) {
        json_open(&json, NULL, '{');
        json_text(&json, "kind", each->change->is_kernel ? "kernel" : "site");
        json_text(&json, "name", each->change->label);
        json_text(&json, "metric", metric_table[each->metric].name);
        for (int side = BEFORE; side <= AFTER; side++)
            put_value(&json, side == BEFORE ? "before" : "after", each->metric,
                      each->change->exists[side], each->change->value[side][each->metric]);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    layer_diff_json(&json, &diff->layers);
    json_open(&json, "failures", '[');
    VEC_EACH(failure, diff->failures)
        json_text(&json, NULL, *failure);
    json_close(&json, ']');
    json_open(&json, "unchecked", '[');
    VEC_EACH(reason, diff->unchecked)
        json_text(&json, NULL, *reason);
    json_close(&json, ']');
    json_close(&json, '}');
}

/* A comma parts two limits, unless it groups thousands. */
static void add_limits(struct diff *diff, char *list)
{
    for (char *comma = list; (comma = strchr(comma, ','));) {
        if (comma[1] >= '0' && comma[1] <= '9') {
            comma++;
            continue;
        }
        *comma++ = '\0';
        VEC_PUSH(&diff->arena, diff->limits, limit_parse(list));
        list = comma + strspn(comma, " ");
    }
    VEC_PUSH(&diff->arena, diff->limits, limit_parse(list));
}

/* A slow early step counts as warm-up, so two runs of one program may differ by a few. */
static void compare_step_counts(uint64_t before, uint64_t after)
{
    if (before != after)
        complain("the totals are of %s steps before and %s after; step_ns compares one of each",
                 COUNT(before), COUNT(after));
}

static void compare(struct diff *diff, struct run runs[2])
{
    diff->matching.arena = &diff->arena;
    add_run(diff, BEFORE, &runs[BEFORE]);
    add_run(diff, AFTER, &runs[AFTER]);
    if (runs->options.cut.is_steps)
        compare_step_counts(diff->facts[BEFORE].steps, diff->facts[AFTER].steps);
    comparison_finish(&diff->comparison);
    find_gaps(diff, BEFORE);
    find_gaps(diff, AFTER);
    rank_changes(diff);
    diff->layers = layer_changes_of(&diff->matching, &diff->comparison);
}

int command_diff(int argc, char **argv)
{
    static const char *const formats[] = {"text", "json", NULL};
    struct command_line line = {argc, argv, "f:", options, help, RUN_OPTIONS_DEFAULT};
    struct diff diff = {.view = view_for(stdout)};
    struct run runs[2] = {0};
    int status = EXIT_BAD_INPUT;
    bool ok = true;

    for (int option; (option = command_next(&line)) != -1;) {
        if (option == 'f')
            diff.is_json = command_parse_word("--format", optarg, formats);
        else if (option == OPTION_TOP)
            diff.view.top = command_parse_top(optarg);
        else
            add_limits(&diff, optarg);
    }
    if (argc - optind != 2)
        usage_error("diff needs two runs, BEFORE and AFTER; see cuprof diff --help");
    diff.has_own_limits = diff.limits.count;
    if (!diff.has_own_limits)
        VEC_PUSH(&diff.arena, diff.limits, limit_parse(DEFAULT_LIMIT));
    for (int side = BEFORE; side <= AFTER; side++)
        ok = ok && run_find(&runs[side], argv + optind + side, 1, &line.run) &&
             run_read(&runs[side], &line.run);
    if (ok) {
        compare(&diff, runs);
        status = check_limits(&diff);
        (diff.is_json ? print_json : print_text)(&diff, diff.facts[BEFORE].is_simulated ||
                                                            diff.facts[AFTER].is_simulated);
    }
    arena_free(&diff.comparison.arena);
    arena_free(&diff.arena);
    return run_close(&runs[BEFORE], run_close(&runs[AFTER], status));
}
