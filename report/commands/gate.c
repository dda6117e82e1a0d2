#include "report/commands/gate.h"

#include "report/commands/commands.h"
#include "report/runs/job.h"

#include <string.h>

#define SAY(...) arena_format(&gate->facts.run->sources.arena, __VA_ARGS__)

static void note_fired(struct gate *gate, const struct verdict *verdict, failure_list *failures)
{
    VEC_EACH(finding, verdict->findings)
        if (gate->has_any || gate->named >> finding->id & 1)
            VEC_PUSH(&gate->facts.run->sources.arena, *failures,
                     SAY("%s: %s; %s", finding->rule, finding->title, finding->evidence));
}

static void add_process(void *context, const struct profile *profile)
{
    struct gate *gate = context;

    gate_facts_add(&gate->facts, profile);
    note_fired(gate, &profile->verdict, &gate->of_processes);
}

static void add_job(void *context, const struct job *job)
{
    struct gate *gate = context;

    gate_facts_add_job(&gate->facts, job);
    note_fired(gate, &job->verdict, &gate->of_job);
}

void gate_attach(struct gate *gate, struct run *run)
{
    gate->facts.run = run;
    if (gate->named || gate->has_any)
        run->visitor = (struct run_visitor){add_process, add_job, gate};
}

/* Rules with the same reason are named together. */
static void name_left_out(struct gate *gate, const char *reasons[RULE_COUNT])
{
    const char *text = NULL;

    for (size_t i = 0; i < RULE_COUNT; i++) {
        const char *reason = reasons[i], *names = NULL;

        for (size_t j = i; reason && j < RULE_COUNT; j++) {
            if (reasons[j] && strcmp(reasons[j], reason) == 0) {
                names = names ? SAY("%s, %s", names, rule_rows[j].name) : rule_rows[j].name;
                reasons[j] = NULL;
            }
        }
        if (names)
            text = SAY("%s%s%s (%s)", text ? text : "", text ? "; " : "", names, reason);
    }
    if (text)
        complain("--fail-on any left out %s", text);
}

static bool can_judge(struct gate *gate)
{
    static const struct silence of_one_process = {
        "that rule needs several processes that use a GPU", .left_out = "needs several processes"};
    const char *left_out[RULE_COUNT] = {0};

    for (enum rule_id rule = 0; rule < RULE_COUNT; rule++) {
        const struct silence *silence =
            gate_rule_applies(&gate->facts, rule) ? &gate->facts.silences[rule] : &of_one_process;
        bool is_named = gate->named >> rule & 1;
        const char *why = is_named ? silence->blind_if_named : silence->blind;

        if (!is_named && !gate->has_any)
            continue;
        if (why) {
            complain("--fail-on %s cannot be checked: %s", is_named ? rule_rows[rule].name : "any",
                     why);
            return false;
        }
        left_out[rule] = is_named ? NULL : silence->left_out;
    }
    name_left_out(gate, left_out);
    return true;
}

int gate_check(struct gate *gate)
{
    if (!gate->named && !gate->has_any)
        return 0;
    job_visit(gate->facts.run);
    VEC_EACH(failure, gate->of_job)
        complain("failed on %s", *failure);
    VEC_EACH(failure, gate->of_processes)
        complain("failed on %s", *failure);

    const char *why = gate_why_unfit(&gate->facts);

    if (why)
        complain("--fail-on cannot be checked: %s", why);

    bool is_checked = !why && can_judge(gate);

    if (gate->of_job.count || gate->of_processes.count)
        return EXIT_GATE_FAILED;
    return is_checked ? 0 : EXIT_BAD_INPUT;
}

void gate_parse_rules(struct gate *gate, char *list)
{
    const char *names[RULE_COUNT + 2] = {"any"};

    for (size_t i = 0; i < RULE_COUNT; i++)
        names[i + 1] = rule_rows[i].name;
    for (char *c = list; (c = strchr(c, '_'));)
        *c = '-';
    if (!list[strspn(list, ", ")])
        usage_error("--fail-on needs a rule's name, or any");
    for (char *name = strtok(list, ", "); name; name = strtok(NULL, ", ")) {
        int index = command_parse_word("--fail-on", name, names);

        if (index)
            gate->named |= UINT64_C(1) << (index - 1);
        else
            gate->has_any = true;
    }
}
