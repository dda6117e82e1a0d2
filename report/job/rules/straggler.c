#include "report/job/rules/late_work.h"

enum { LEAST_PERCENT = 10, TIMES_THE_DOUBT = 5 };

/* Many ranks wait for the slowest of them by chance alone, so this takes more. */
enum { LEAST_PERCENT_IN_TURNS = 30 };

/* The ranks that wait much less than the average are late, and the others punctual. */
struct field {
    const struct rank *last;
    const struct rank *pace; /* the punctual one that waits least; NULL if there is none */
    size_t late, punctual;
};

static uint64_t waited(const struct rank *rank)
{
    return rank->recurring.exchange_ns;
}

/* A process beside the job, such as one that evaluates checkpoints, never waits and is not late. */
static bool takes_part(const struct rank *rank)
{
    return rank->number >= 0 || rank->exchange_ns;
}

static struct field field_of(const struct job *job)
{
    struct field field = {0};
    uint64_t total = 0, count = 0;

    VEC_EACH(rank, job->workers) {
        if (!takes_part(*rank))
            continue;
        total += waited(*rank);
        count++;
        field.last = field.last && waited(field.last) <= waited(*rank) ? field.last : *rank;
    }
    if (count < 2)
        return field;

    uint64_t least = waited(field.last), halfway = (least + (total - least) / (count - 1)) / 2;

    VEC_EACH(rank, job->workers) {
        if (!takes_part(*rank))
            continue;
        if (waited(*rank) <= halfway) {
            field.late++;
            continue;
        }
        field.punctual++;
        field.pace = field.pace && waited(field.pace) <= waited(*rank) ? field.pace : *rank;
    }
    return field;
}

/* A rank also waits less if it ended sooner, or if its latest kernels have no record yet. */
static uint64_t doubt_of(const struct field *field)
{
    return 2 * since(field->last->wall_ns, field->pace->wall_ns) +
           TIMES_THE_DOUBT * field->last->unrecorded_end_ns;
}

/* The exchange in which the ranks wait longest. NULL if none was recorded. */
static const struct job_exchange *main_wait(const struct job *job, double *all_ns)
{
    const struct job_exchange *longest = NULL;
    double most = 0;

    VEC_EACH(exchange, job->exchanges) {
        double ns = transfers_waiting_share(*exchange) * (double)(*exchange)->recurring_ns;

        *all_ns += ns;
        if (ns > most) {
            most = ns;
            longest = *exchange;
        }
    }
    return longest;
}

static const char *when_words(const struct job *job, const struct rank *last)
{
    const struct job_exchange *exchange = main_wait(job, &(double){0});

    if (!exchange || !exchange->has_uneven_share || !last->recurring.steps)
        return "";

    /* A step may have many such calls, of which only the first waits. */
    double each_step = exchange->uneven_share * ratio(exchange->timed, exchange->steps);
    bool can_tell = exchange->timed <= exchange->steps * EXCHANGE_SAMPLES / 4;

    if (each_step > 0.7)
        return " in every step";
    return can_tell ? " now and then" : "";
}

static const char *evidence_for(struct verdict *verdict, const struct field *field,
                                const struct late_work *work)
{
    const struct rank *last = field->last;
    const char *cause = late_work_words(verdict, last, work);

    return SAY(
        "it is on %s%s; %s%sin the main loop it spends %s in MPI or NCCL, and the %s at least %s",
        last->host, last->gpu ? SAY(", GPU %u", last->gpu->ordinal) : "", cause ? cause : "",
        cause ? "; " : "", TIME(waited(last)), field->late > 1 ? "punctual ranks" : "others",
        TIME(waited(field->pace)));
}

static const char *advice_for(struct verdict *verdict, const struct field *field,
                              const struct late_work *work, uint64_t saving)
{
    const char *spreading =
        SAY("spreading it over all ranks would save %s",
            TIME(scaled(saving, field->punctual, field->punctual + field->late)));

    switch (work->cause) {
    case LATE_ON_HOST:
        return "Shorten the host work that this rank does beyond the others', or move it to "
               "another thread.";
    case LATE_BY_OWN_KERNEL:
        return field->last->shares_gpu
                   ? "Remove this work, or do it less often. The GPU is shared, so spreading it "
                     "gains nothing."
                   : SAY("Remove this work, or do it less often. If it must stay, %s.", spreading);
    case LATE_BY_MORE_WORK:
        return SAY("Balance the work. It cannot be removed, and %s.", spreading);
    case LATE_BY_CLOCK:
        return "Leave this GPU out of the job, and have its cooling and power limit checked.";
    default:
        return SAY("Run the job with this rank on another GPU. If it stays slow, its data is "
                   "harder, and %s.",
                   spreading);
    }
}

static bool find_late_rank(struct verdict *verdict, const struct job *job,
                           const struct field *field)
{
    const struct rank *last = field->last;

    /* Where only a few wait, they have little to do, as a coordinator has. */
    if (!field->pace || field->late > field->punctual || waited(field->pace) < 2 * waited(last))
        return false;

    struct late_work work = late_work_find(job, last);
    uint64_t saving = waited(field->pace) - waited(last);

    /* Moving work between ranks that share a GPU leaves that GPU as much to do. */
    if (last->shares_gpu)
        saving = smaller(saving, work.own_kernel_ns + since(field->pace->recurring.host_ns,
                                                            last->recurring.host_ns));
    if (!job_rule_matters(last, saving, LEAST_PERCENT) || saving < doubt_of(field))
        return false;
    verdict_add(verdict,
                (struct finding){
                    .rank = last,
                    .stack = work.place ? work.place->stack : NULL,
                    .count = field->late,
                    .has_saving = true,
                    .saving_ns = saving,
                    .step_ns = last->recurring.steps ? saving / last->recurring.steps : 0,
                    .title = SAY("The other ranks wait for %s%s%s", last->name,
                                 field->late > 1 ? SAY(" and %s more", COUNT(field->late - 1)) : "",
                                 when_words(job, last)),
                    .evidence = evidence_for(verdict, field, &work),
                    .advice = advice_for(verdict, field, &work, saving),
                });
    return true;
}

/* Even the rank that waits least waits long. Evening the steps out saves each rank's mean wait. */
static void find_turns(struct verdict *verdict, const struct job *job, const struct rank *last)
{
    double all_ns = 0;
    const struct job_exchange *exchange = main_wait(job, &all_ns);
    uint64_t saving = (uint64_t)(all_ns / (double)job->workers.count);
    uint64_t transfers = since(saving, job->exchange_time.total / job->workers.count);

    if (!exchange || last->shares_gpu || last->unrecorded_end_ns ||
        !job_rule_matters(last, since(transfers, waited(last)), LEAST_PERCENT_IN_TURNS))
        return;
    verdict_add(
        verdict,
        (struct finding){
            .stack = exchange->stack,
            .count = job->workers.count,
            .has_saving = true,
            .saving_ns = saving,
            .step_ns = last->recurring.steps ? saving / last->recurring.steps : 0,
            .title = "The ranks take turns at keeping the others waiting",
            .evidence = SAY("%s takes %s on the rank that comes last, and %s on average",
                            exchange->operation, TIME((uint64_t)exchange->transfer_ns),
                            TIME(exchange->ns / exchange->timed)),
            .advice = "Give the ranks equal work in each step, such as batches of one length, and "
                      "let them all pause in the same step for garbage collection or output.",
        });
}

void straggler_rule(struct verdict *verdict, const struct job *job)
{
    struct field field = field_of(job);

    if (!find_late_rank(verdict, job, &field) && field.last)
        find_turns(verdict, job, field.last);
}
