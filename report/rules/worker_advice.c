#include "report/rules/worker_advice.h"

#include "report/rules/rule.h"

#include <math.h>

enum { NAMED_LINES = 3, NOTABLE_DIVISOR = 10 };

/* With fewer, chance moves a share by over five points. */
enum { ENOUGH_SAMPLES = 400 };

/* Shares of the workers' time. The last is of the time in which they were ready to run. */
#define MUCH_STARTING 0.25
#define MUCH_IDLE 0.33
#define ENOUGH_CPU 0.75

#define CHEAPER "make that line faster, do it on the GPU, or prepare the samples once."

/* The first start is set-up, and says nothing about the steps. */
static struct loader_workers workers_for(const struct model *model, bool is_once)
{
    struct loader_workers workers = model->workers;

    workers.stage_ns[WORKER_STARTING] -= is_once ? 0 : workers.first_start_ns;
    return workers;
}

static bool spends(const struct loader_workers *workers, enum worker_stage stage, double share)
{
    return ratio(workers->stage_ns[stage], loader_workers_ns(workers)) >= share;
}

const char *worker_advice_evidence(const struct model *model, bool is_once)
{
    const struct loader_workers seen = workers_for(model, is_once), *workers = &seen;
    uint64_t whole = loader_workers_ns(workers);
    const char *text = "";

    if (spends(workers, WORKER_STARTING, MUCH_STARTING))
        text = SAY("; %s starting", SHARE(workers->stage_ns[WORKER_STARTING], whole));
    for (size_t i = 0; i < smaller(workers->lines.count, NAMED_LINES); i++) {
        const struct worker_line *line = workers->lines.at[i];

        if (i && line->ns < whole / NOTABLE_DIVISOR)
            break;
        text = SAY("%s; %s in %s%s", text, SHARE(line->ns, whole), line->label,
                   line->hottest_ns > line->ns / 2 ? SAY(" (mostly %s)", line->hottest) : "");
    }
    if (spends(workers, WORKER_IDLE, MUCH_IDLE))
        text = SAY("%s; %s idle", text, SHARE(workers->stage_ns[WORKER_IDLE], whole));
    if (!*text)
        return "";
    return SAY(
        ". The %s%s: %s",
        workers->count > 1 ? SAY("time of its %s workers", COUNT(workers->count))
                           : "time of its one worker",
        workers->samples && workers->samples < ENOUGH_SAMPLES
            ? SAY(", roughly, from %s sample%s", COUNT(workers->samples), PLURAL(workers->samples))
            : "",
        text + strlen("; "));
}

/* How many workers the cores can run, with one core left for the loop itself. */
static uint64_t most_workers(const struct loader_workers *workers)
{
    enum { MOST_WORKERS = 64 };
    double cores_each =
        ratio(larger(workers->cpu_ns, workers->runnable_ns), workers->stage_ns[WORKER_FETCHING]);
    double room = (double)larger(workers->cores, 2) - 1;

    /* The two figures are estimates, and a little slack must not add a worker. */
    cores_each = fabs(cores_each - 1) < 0.1 ? 1 : cores_each;
    return !workers->cores || room >= cores_each * MOST_WORKERS ? MOST_WORKERS
                                                                : (uint64_t)(room / cores_each);
}

const char *worker_advice(const struct model *model, bool is_once, uint64_t waited_ns,
                          uint64_t rest_ns)
{
    const struct loader_workers seen = workers_for(model, is_once), *workers = &seen;
    uint64_t most = most_workers(workers), fetching = workers->stage_ns[WORKER_FETCHING];

    if (spends(workers, WORKER_STARTING, MUCH_STARTING))
        return "More workers would not help, since each must start first. Keep them from one epoch "
               "to the next (persistent_workers=True), and keep the script's top level light.";
    if (workers->runnable_ns > fetching / 2 &&
        ratio(workers->cpu_ns, workers->runnable_ns) < ENOUGH_CPU)
        return SAY("More workers would not help: these already wait for a core %s of the time. Ask "
                   "for more cores, " CHEAPER,
                   SHARE(workers->runnable_ns - workers->cpu_ns, fetching));
    if (spends(workers, WORKER_IDLE, MUCH_IDLE))
        return "More workers are unlikely to help, since these are often idle. Raise "
               "prefetch_factor if some batches are slow, or make the batches smaller to hand "
               "over.";
    if (most <= workers->count)
        return SAY("More workers would not help on %s core%s. Ask for more cores, " CHEAPER,
                   COUNT(workers->cores), PLURAL(workers->cores));
    if (!rest_ns || is_once)
        return SAY("More workers would help, up to num_workers=%s. Or " CHEAPER, COUNT(most));

    uint64_t needed = scaled(workers->count, waited_ns + rest_ns, rest_ns) + 1;

    if (needed <= most)
        return SAY("More workers would help: num_workers=%s would hide it. Or " CHEAPER,
                   COUNT(needed));
    return SAY("More workers would help, but num_workers=%s is about the most that fits here and "
               "it takes %s. Also " CHEAPER,
               COUNT(most), COUNT(needed));
}
