#include "report/job/rules/rule.h"

enum { LEAST_PERCENT = 10, TIMES_THE_DOUBT = 5 };

#define SHORTEST_NS (5 * NS_PER_MS)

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

static const char *evidence_for(struct verdict *verdict, const struct field *field,
                                const struct rank_place *place, bool is_on_host)
{
    const char *waits =
        SAY("in the main loop it spends %s in MPI or NCCL, and the %s at least %s",
            TIME(waited(field->last)), field->late > 1 ? "punctual ranks" : "others",
            TIME(waited(field->pace)));

    return place->label
               ? SAY("%s; its longest %s %s (%s)", waits,
                     is_on_host ? "host work is in" : "kernel is", place->label, TIME(place->ns))
               : waits;
}

void straggler_rule(struct verdict *verdict, const struct job *job)
{
    struct field field = field_of(job);
    const struct rank *last = field.last;

    /* Where only a few wait, they have little to do, as a coordinator has. */
    if (!field.pace || field.late > field.punctual || waited(field.pace) < 2 * waited(last))
        return;

    uint64_t lag = waited(field.pace) - waited(last);
    uint64_t on_host = smaller(lag, since(field.pace->recurring.host_ns, last->recurring.host_ns));

    /* Moving work between ranks that share a GPU leaves that GPU as much to do. */
    uint64_t saving = last->shares_gpu ? on_host : lag;
    bool is_on_host = on_host >= saving / 2;
    const struct rank_place *place =
        is_on_host ? &last->recurring.host_work : &last->longest_kernel;

    if (saving < larger(SHORTEST_NS, scaled(last->active_ns, LEAST_PERCENT, 100)) ||
        saving < doubt_of(&field))
        return;
    verdict_add(
        verdict,
        (struct finding){
            .rank = last,
            .stack = place->stack,
            .count = field.late,
            .has_saving = true,
            .saving_ns = saving,
            .step_ns = last->recurring.steps ? saving / last->recurring.steps : 0,
            .title = SAY("The other ranks wait for %s%s", last->name,
                         field.late > 1 ? SAY(" and %s more", COUNT(field.late - 1)) : ""),
            .evidence = evidence_for(verdict, &field, place, is_on_host),
            .advice = is_on_host ? "Shorten the host work that this rank does beyond the others', "
                                   "or move it to another thread."
                                 : "Find why this rank's work takes longer. If it has more, spread "
                                   "that evenly, which gains less than removing it.",
        });
}
