#include "report/rules/rule.h"
#include "report/rules/worker_advice.h"

/* Every program sets up, so what happens once must be most of the story before it is a finding. */
enum { RECURRING_PERCENT = 10, ONCE_PERCENT = 33, NAMED_ENTRIES = 3 };

#define SHORTEST_RECURRING_NS (10 * NS_PER_MS)
#define SHORTEST_ONCE_NS NS_PER_S

enum host_cause { LOADER, CODE, UNSAMPLED, FILES, SLEEP, THREADS, PEERS, RANKS, HOST_CAUSES };

static const struct {
    const char *what, *advice, *once_advice;
} causes[HOST_CAUSES] = {
    [LOADER] = {"the next batch"},
    [CODE] = {"host code",
              "Move this work to the GPU, make it faster, or do it while the GPU runs the previous "
              "step.",
              "Make this code faster or parallel, move it to the GPU, or save its result for the "
              "next run."},
    [UNSAMPLED] = {"the host", "Shorten the host's work before this call, or do it while the GPU "
                               "runs the previous step."},
    [FILES] = {"file I/O", "Read ahead or write behind on another thread, or do it less often.",
               "Use a binary format or a faster file system, or read on another thread."},
    [SLEEP] =
        {"a sleeping thread",
         "Wait for the event itself instead of sleeping, or give the GPU its next work first."},
    [THREADS] = {"another thread",
                 "Speed up the thread that it waits for, or give the GPU its next work first."},
    [PEERS] = {"another process",
               "Ask for the data ahead of time, or give the GPU its next work first."},
    [RANKS] = {"MPI",
               "Balance the ranks, or overlap the exchange with work that does not need it."},
};

/* The lines of one cause. */
struct host_group {
    uint64_t ns;
    size_t count;
    struct {
        const struct entry *entry;
        uint64_t ns;
    } top[NAMED_ENTRIES];
};

static enum host_cause cause_of(const struct entry *entry)
{
    static const enum activity activities[HOST_CAUSES] = {
        [CODE] = DOING_HOST_CODE, [UNSAMPLED] = DOING_UNSAMPLED, [FILES] = DOING_FILE_IO,
        [SLEEP] = DOING_SLEEP,    [THREADS] = DOING_LOCK_WAIT,   [PEERS] = DOING_PEER_WAIT,
        [RANKS] = DOING_MPI,
    };
    enum host_cause cause = CODE;

    while (cause < HOST_CAUSES && activities[cause] != entry->activity)
        cause++;
    return cause < HOST_CAUSES && activity_is_in_data_loader(&entry->stack->frames) ? LOADER
                                                                                    : cause;
}

static void add(struct host_group *group, const struct entry *entry, uint64_t ns)
{
    size_t place = smaller(group->count, NAMED_ENTRIES);

    if (!ns)
        return;
    group->ns += ns;

    /* A line that waits for a batch also takes it in. */
    if (group->count && entry->label && group->top[0].entry->label &&
        strcmp(entry->label, group->top[0].entry->label) == 0) {
        group->top[0].ns += ns;
        return;
    }
    group->count++;
    for (; place > 0 && ns > group->top[place - 1].ns; place--)
        if (place < NAMED_ENTRIES)
            group->top[place] = group->top[place - 1];
    if (place < NAMED_ENTRIES) {
        group->top[place].entry = entry;
        group->top[place].ns = ns;
    }
}

static const char *evidence_for(const struct model *model, const struct host_group *group)
{
    const struct entry *first = group->top[0].entry;
    const char *text =
        SAY("%s %s", first->activity == DOING_UNSAMPLED ? "before" : "in", first->label);

    if (group->top[0].ns < group->ns / 10 * 9)
        text = SAY("%s %s", TIME(group->top[0].ns), text);
    if (first->hottest)
        text = SAY("%s, %s of it in %s", text, SHARE(first->hottest_ns, first->ns), first->hottest);
    for (size_t i = 1;
         i < smaller(group->count, NAMED_ENTRIES) && group->top[i].ns >= group->ns / 10; i++)
        text = SAY("%s; %s in %s", text, TIME(group->top[i].ns), group->top[i].entry->label);
    return text;
}

/* Another loader of the program's may fetch in this process. */
static bool has_seen_workers(const struct model *model, const struct host_group *group)
{
    return model->workers.count && !frames_mention(&group->top[0].entry->stack->frames,
                                                   "/torch/utils/data/_utils/fetch.py");
}

/* Each worker makes a batch while the GPU takes one. */
static const char *loader_advice(const struct model *model, const struct host_group *group,
                                 bool is_once)
{
    enum { MOST_WORKERS = 16 };
    const struct steps *steps = &model->steps;
    uint64_t rest = since(group->ns, steps->end_ns - steps->start_ns);
    uint64_t workers = rest ? group->ns / rest + 1 : UINT64_MAX;
    enum activity activity = group->top[0].entry->activity;

    if (has_seen_workers(model, group))
        return worker_advice(model, is_once, group->ns, rest);
    if (activity != DOING_HOST_CODE && activity != DOING_FILE_IO)
        return "The DataLoader's workers cannot keep up, and were not seen into: raise num_workers "
               "if cores are free, or prepare the samples once.";
    if (workers > MOST_WORKERS)
        return "Give the DataLoader workers (num_workers), or prepare the samples once.";
    return SAY(
        "Give the DataLoader workers (num_workers=%s would hide it), or prepare the samples once.",
        COUNT(workers));
}

static void report(struct verdict *verdict, const struct model *model,
                   const struct host_group *group, enum host_cause cause, bool is_once)
{
    const struct steps *steps = &model->steps;
    uint64_t each = steps->count ? group->ns / (steps->count + steps->warm_up) : 0;
    bool is_in_steps = !is_once && steps->count &&
                       !step_account_pause_ns(&model->account, group->top[0].entry) &&
                       each * (steps->count - 1) <= steps->end_ns - steps->start_ns;

    verdict_add(verdict,
                (struct finding){
                    .stack = group->top[0].entry->stack,
                    .count = is_in_steps ? steps->count : 1,
                    .has_saving = true,
                    .saving_ns = group->ns,
                    .happens_once = is_once,
                    .title = is_in_steps ? SAY("The GPU waits %s of each step for %s", TIME(each),
                                               causes[cause].what)
                                         : SAY("The GPU waits %s for %s%s", TIME(group->ns),
                                               causes[cause].what,
                                               !is_once       ? ", again and again"
                                               : steps->count ? ", outside the main loop"
                                                              : ""),
                    .evidence = SAY("%s%s", evidence_for(model, group),
                                    cause == LOADER && has_seen_workers(model, group)
                                        ? worker_advice_evidence(model, is_once)
                                        : ""),
                    .advice = cause == LOADER ? loader_advice(model, group, is_once)
                              : is_once && causes[cause].once_advice ? causes[cause].once_advice
                                                                     : causes[cause].advice,
                });
}

/*
 * Dropping a wait hides whatever the host does. A page that stays put spares only running code its
 * faults. Brief gaps that no sample explains are the launches' own.
 */
static bool has_simpler_fix(const struct verdict *verdict, enum host_cause cause, uint64_t ns)
{
    uint64_t unrelated = cause == UNSAMPLED ? 0
                         : cause == CODE    ? RULE_BIT(launch_bound)
                                            : RULE_BIT(launch_bound) | RULE_BIT(ping_pong);

    return verdict_largest_saving(verdict, verdict->applying->gives_way_to & ~unrelated) >=
           ns / 5 * 4;
}

/* Had the host worked there for long, the sampler would have seen it. */
static bool may_be_waiting(const struct model *model, const struct entry *entry)
{
    return entry->activity == DOING_UNSAMPLED && replay_measured(model->replay, MEASURED_HOST) &&
           activity_hides_waits(&entry->stack->line->location);
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    struct host_group recurring[HOST_CAUSES + 1] = {0}, once[HOST_CAUSES + 1] = {0};

    (void)state;
    VEC_EACH(each, model->account.entries) {
        const struct entry *entry = *each;

        if (!entry->stack || entry->stack->line->location.is_trial ||
            may_be_waiting(model, entry) ||
            (entry->activity != DOING_UNSAMPLED && verdict_explains(verdict, entry->stack->line)))
            continue;
        add(&recurring[cause_of(entry)], entry, entry->recurring_ns);

        /* Without samples or a line of the user's, set-up cannot be told from imports and exit. */
        if (entry->activity != DOING_UNSAMPLED && entry->stack->line->location.frame &&
            frame_is_users(entry->stack->line->location.frame))
            add(&once[cause_of(entry)], entry, entry->ns - entry->recurring_ns);
    }
    for (enum host_cause cause = 0; cause < HOST_CAUSES; cause++) {
        uint64_t ns = recurring[cause].ns;

        if (ns >= SHORTEST_RECURRING_NS && rule_idle_matters(model, ns, RECURRING_PERCENT) &&
            (cause == LOADER || !has_simpler_fix(verdict, cause, ns))) {
            report(verdict, model, &recurring[cause], cause, false);

            /* The first batch is awaited at the same line, and would be priced as the steps'. */
            if (cause == LOADER)
                continue;
        }
        if (once[cause].ns >= larger(SHORTEST_ONCE_NS,
                                     scaled(replay_wall_ns(model->replay), ONCE_PERCENT, 100)) &&
            rule_idle_matters(model, once[cause].ns, 0))
            report(verdict, model, &once[cause], cause, true);
    }
}

const struct rule host_bound_rule = {apply};
