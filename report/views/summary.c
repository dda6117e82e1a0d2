#include "report/symbols/names.h"
#include "report/tables/step_speed.h"
#include "report/views/gpu_account.h"
#include "report/views/summary_words.h"

#define OF_PROCESS(name) table_build(arena, section_find(name), profile, NULL)

const char *summary_words(const struct table *table, const char *key)
{
    struct cell cell = table_get(table, key);

    return cell_words(table->arena, &cell, table->columns[table_column(table, key)].unit);
}

const char *summary_program(const char *program)
{
    enum { LONGEST = 24 };

    return strlen(program) > LONGEST ? names_basename(program) : program;
}

/* Where steps differ much, their count times the median is not the loop's length. */
static const char *step_words(struct arena *arena, uint64_t mean, uint64_t median)
{
    return mean > median / 4 * 5 || mean < median / 5 * 4 ? SAY("%s on average", TIME(mean))
                                                          : SAY("%s each (median)", TIME(median));
}

/* A program may run several loops, and the others are no set-up. */
static const char *rest_words(struct arena *arena, const struct model *model, uint64_t setup_ns)
{
    struct judged_kernel other = gpu_times_other_work(model);

    if (other.kernel)
        return SAY("; they hold %s of the GPU's work",
                   SHARE(since(other.ns, model->kernels.ns), model->kernels.ns));
    return setup_ns ? SAY("; %s of set-up came first", TIME(setup_ns)) : "";
}

static void add_time(struct arena *arena, const struct profile *profile, uint64_t level,
                     struct summary *summary)
{
    struct table time = OF_PROCESS("time"), steps = OF_PROCESS("steps");
    const char *waiting = IS_KNOWN(time, "host_waiting_ns") ? SAY("   host waiting for the GPU %s",
                                                                  STARRED(time, "host_waiting_ns"))
                                                            : "";

    if (!IS_KNOWN(time, "gpu_busy_ns"))
        LINE("Time", "start-up %s   cuprof's own %s   GPU time not measured%s%s",
             WORDS(time, "startup_ns"), WORDS(time, "cuprof_ns"),
             level < 2 ? SAY(" at level %s", COUNT(level)) : "", waiting);
    else if (!steps.rows.count)
        LINE("Time", "GPU busy %s (%s)%s", STARRED(time, "gpu_busy_ns"),
             WORDS(time, "gpu_busy_share"), waiting);
    else
        LINE("Steps", "%s of %s, GPU busy %s%s%s", STARRED(steps, "count"),
             step_words(arena,
                        profile->model.step_account.ns ? profile->model.step_account.ns
                                                       : VALUE(steps, "mean_ns"),
                        VALUE(steps, "median_ns")),
             STARRED(steps, "gpu_busy_share"), step_speed_words(arena, &profile->model),
             rest_words(arena, &profile->model, VALUE(steps, "setup_ns")));
}

static void add_memory(struct arena *arena, const struct profile *profile, bool is_complete,
                       struct summary *summary)
{
    struct table kinds = OF_PROCESS("memory"), totals = OF_PROCESS("memory-totals"),
                 uvm = OF_PROCESS("uvm");
    size_t peak = table_column(&kinds, "peak_bytes");
    uint64_t cached = VALUE(totals, "cached_bytes"),
             leaked = since(cached, VALUE(totals, "leaked_bytes"));
    const char *by_kind = kind_bytes_words(
        arena, profile->replay, &SIDE_READ(profile->model.tensors.kinds.totals, 0)->at_peak);
    const char *peaks = "", *star = kinds.is_incomplete ? "*" : "";

    VEC_EACH(row, kinds.rows)
        if (row->cells[peak].number)
            peaks = SAY("%s%s %s%s %s", peaks, *peaks ? "," : "peak",
                        BYTES(row->cells[peak].number), star, row->cells[0].text);
    if (*by_kind)
        LINE("Memory", "peak %s in tensors: %s", STARRED(totals, "tensor_peak_bytes"), by_kind);
    else if (IS_KNOWN(totals, "tensor_reserved_bytes"))
        LINE("Memory", "peak %s in tensors, %s held by %s", STARRED(totals, "tensor_peak_bytes"),
             WORDS(totals, "tensor_reserved_bytes"), WORDS(totals, "tensor_allocators"));
    else if (IS_KNOWN(totals, "tensor_peak_bytes"))
        LINE("Memory", "peak %s in tensors", STARRED(totals, "tensor_peak_bytes"));
    else if (IS_KNOWN(totals, "framework"))
        LINE("Memory", "%s%s held by %s, whose own use of it is not seen",
             BYTES(kinds.rows.at[MEMORY_DEVICE].cells[peak].number), star,
             WORDS(totals, "framework"));
    else if (!*peaks)
        LINE("Memory", "nothing %s", is_complete ? "allocated" : "recorded");
    else if (leaked)
        LINE("Memory", "%s   %s%s %s", peaks, BYTES(leaked), star,
             is_complete ? "never freed" : "live when the trace ends");
    else
        LINE("Memory", "%s%s", peaks, cached ? "" : "   all freed");
    if (*by_kind &&
        VALUE(totals, "tensor_reserved_bytes") > VALUE(totals, "tensor_peak_bytes") / 4 * 5)
        LINE("", "%s held %s for them", WORDS(totals, "tensor_allocators"),
             WORDS(totals, "tensor_reserved_bytes"));
    if (VALUE(totals, "migrated_bytes"))
        LINE("", "managed pages moved %s to the GPU and %s to the host", STARRED(uvm, "htod_bytes"),
             STARRED(uvm, "dtoh_bytes"));
}

static void add_pool(struct arena *arena, const struct profile *profile, struct summary *summary)
{
    struct table pool = OF_PROCESS("pool-totals"), memory = OF_PROCESS("memory-totals");
    uint64_t hits = VALUE(pool, "hits"), allocations = VALUE(memory, "allocations");
    uint64_t saved = VALUE(pool, "estimated_saved_ns"), least = VALUE(pool, "least_saved_ns"),
             most = VALUE(pool, "most_saved_ns");

    if (!VALUE(pool, "enabled"))
        LINE("Pool", "off");
    else if (hits && !most)
        LINE("Pool", "served %s of %s allocations (--no-pool to see it without)", COUNT(hits),
             COUNT(allocations));
    else if (hits)
        LINE("Pool", "served %s of %s allocations, saving %s (--no-pool to see it without)",
             COUNT(hits), COUNT(allocations),
             VALUE(pool, "doubtful_saved_ns") > saved / 2 && most > least / 4 * 5
                 ? SAY("%s to %s", least ? TIME(least) : "up", TIME(most))
                 : SAY("about %s", TIME(saved)));
}

void summary_of_process(struct arena *arena, const struct profile *profile, struct summary *summary)
{
    struct table process = OF_PROCESS("processes");

    *summary = (struct summary){0};
    summary->headline = SAY(
        "%s  (%spid %s%s)  %s after %s%s%s", summary_program(WORDS(process, "program")),
        IS_KNOWN(process, "rank") ? SAY("rank %s, ", WORDS(process, "rank")) : "",
        WORDS(process, "pid"), IS_KNOWN(process, "gpu") ? SAY(", %s", WORDS(process, "gpu")) : "",
        WORDS(process, "ending"), WORDS(process, "lifetime_ns"),
        VALUE(process, "complete") ? "" : "  PARTIAL",
        VALUE(process, "simulated") ? "  SIMULATED" : "");
    add_time(arena, profile, VALUE(process, "level"), summary);
    add_memory(arena, profile, VALUE(process, "complete"), summary);
    add_pool(arena, profile, summary);
}
