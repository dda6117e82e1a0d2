/* The lines that open a job's report. */
#include "report/views/summary_words.h"

#define OF_JOB(name) table_build(arena, section_find(name), NULL, job)

static const char *spread_words(struct arena *arena, const struct table *spread, const char *key)
{
    const char *least = summary_words(spread, SAY("%s.min", key)),
               *most = summary_words(spread, SAY("%s.max", key));

    return strcmp(least, most) == 0 ? SAY("%s in every process", most)
                                    : SAY("min %s   median %s   max %s (%s)", least,
                                          summary_words(spread, SAY("%s.median", key)), most,
                                          summary_words(spread, SAY("%s.worst", key)));
}

static void add_steps(struct arena *arena, const struct job *job, const struct table *steps,
                      struct summary *summary)
{
    struct table gpus = OF_JOB("job-gpus");
    size_t column = table_column(&gpus, "busy_share"), known = 0;
    double busy = 0;

    VEC_EACH(row, gpus.rows) {
        known += row->cells[column].is_known;
        busy += row->cells[column].is_known ? row->cells[column].real : 0;
    }
    LINE("Steps", "%s of %s each (median)%s", WORDS(*steps, "count"), WORDS(*steps, "median_ns"),
         known ? SAY(", %s busy %s",
                     known > 1                    ? SAY("%s GPUs", COUNT(known))
                     : job->gpus.at[0]->is_shared ? "the shared GPU"
                                                  : "GPU",
                     figure_share(busy / (double)known).text)
               : "");
}

static void add_exchanges(struct arena *arena, const struct job *job, struct summary *summary)
{
    struct table time = OF_JOB("job-time");

    if (time.rows.count &&
        VALUE(time, "wait_ns") + VALUE(time, "transfer_ns") > job->wall.median / 100)
        LINE("Ranks", "on average %s of waiting for others and %s of transfer; computing hides %s",
             WORDS(time, "wait_ns"), WORDS(time, "transfer_ns"), WORDS(time, "hidden_share"));
}

void summary_of_job(struct arena *arena, const struct job *job, struct summary *summary)
{
    struct table facts = OF_JOB("job"), spread = OF_JOB("spread"), steps = OF_JOB("job-steps");

    *summary = (struct summary){0};
    summary->headline =
        SAY("%s  (%s on %s host%s)%s%s", summary_program(WORDS(facts, "program")),
            IS_KNOWN(facts, "size")
                ? SAY("%s of %s ranks", WORDS(facts, "traced_ranks"), WORDS(facts, "size"))
                : SAY("%s process%s", WORDS(facts, "processes"),
                      VALUE(facts, "processes") == 1 ? "" : "es"),
            WORDS(facts, "hosts"), PLURAL(VALUE(facts, "hosts")),
            VALUE(facts, "complete") ? "" : "  PARTIAL",
            VALUE(facts, "simulated") ? "  SIMULATED" : "");
    if (!spread.rows.count)
        return;
    LINE("Wall", "%s", spread_words(arena, &spread, "wall_ns"));
    if (steps.rows.count) {
        add_steps(arena, job, &steps, summary);
    } else {
        LINE("GPU", "%s",
             IS_KNOWN(spread, "gpu_busy_ns.max") ? spread_words(arena, &spread, "gpu_busy_ns")
                                                 : "not measured in every process");
        if (IS_KNOWN(spread, "waiting_ns.max"))
            LINE("Waiting", "%s", spread_words(arena, &spread, "waiting_ns"));
    }
    add_exchanges(arena, job, summary);
    LINE("Peak", "%s", spread_words(arena, &spread, "peak_bytes"));
}
