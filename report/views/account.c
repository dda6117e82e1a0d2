#include "report/views/account.h"

#include "report/symbols/names.h"
#include "report/util/prefix.h"
#include "report/views/gpu_account.h"

#include <stdlib.h>

enum { MOST_LINES = 5, SMALLEST_PERCENT = 2 };
enum { SPREAD_PERCENT = 10, LONGEST_PLACE = 54 };

#define SAY(...) arena_format(arena, __VA_ARGS__)

/* An entry's time in what is being accounted for. */
struct entry_part {
    const struct entry *entry;
    uint64_t ns;
};

struct account_parts {
    VEC(struct entry_part) list; /* largest first */
};

static const char *entry_words(struct arena *arena, const struct model *model,
                               const struct entry *entry)
{
    const struct steps *steps = &model->steps;
    bool is_step = model->step_account.ns;
    uint64_t launches =
        is_step ? (steps->launches + steps->count / 2) / steps->count : model->kernels.launches;

    switch (entry->activity) {
    case DOING_LAUNCHING:
        return launches > 1
                   ? SAY("the host getting from one to the next of %s launches", COUNT(launches))
                   : "the host getting to its next launch or copy";
    case DOING_QUEUED:
        return "handed over in time, and not yet begun by the GPU";
    case DOING_TURN_WAIT:
        return "the shared GPU takes turns; an estimate";
    case DOING_CUPROF:
        return is_step ? "an estimate of its cost on each call"
                       : "its start-up, and an estimate of its cost on each call";
    case DOING_UNEXPLAINED:
        return "neither a call nor a sample says what the host did";
    case DOING_UNSAMPLED:
        return SAY("not sampled; before %s", entry->label);
    default:
        break;
    }

    const char *place = entry->label ? entry->label : "(no stack)";

    if (entry->call && has_prefix(place, entry->call))
        return place;
    if (entry->call)
        return SAY("%s in %s", entry->call, place);
    return entry->hottest ? SAY("%s, from %s", entry->hottest, place) : place;
}

static struct account_line set_up_line(struct arena *arena, const struct account_parts *parts)
{
    struct account_line line = {0, account_kind(DOING_IMPORTS), "set-up", ""};

    VEC_EACH(part, parts->list) {
        if (!account_is_set_up(part->entry->activity))
            continue;
        if (part->ns >= line.ns / 20)
            line.words =
                account_listed(arena, line.words,
                               SAY("%s %s", account_words(part->entry->activity), TIME(part->ns)));
        line.ns += part->ns;
    }
    return line;
}

/* Small entries, summed by their activity. */
static struct account_line rest_line(struct arena *arena, uint64_t by_activity[ACTIVITIES])
{
    enum { NAMED = 3 };
    struct account_line line = {0, account_kind(DOING_UNEXPLAINED), "the rest", ""};

    for (int i = 0; i < ACTIVITIES; i++)
        line.ns += by_activity[i];
    for (int named = 0; named < NAMED; named++) {
        enum activity most = 0;

        for (enum activity activity = 0; activity < ACTIVITIES; activity++)
            most = by_activity[activity] > by_activity[most] ? activity : most;
        if (by_activity[most] > line.ns / 20)
            line.words = account_listed(arena, line.words,
                                        SAY("%s %s", account_words(most), TIME(by_activity[most])));
        by_activity[most] = 0;
    }
    return line;
}

/* Many small entries of one activity may be large together. */
static void add_spread_lines(struct arena *arena, struct account_lines *lines,
                             uint64_t rest[ACTIVITIES], const struct entry *const first[ACTIVITIES])
{
    uint64_t large = scaled(lines->whole_ns, SPREAD_PERCENT, 100);

    for (enum activity activity = 0; activity < ACTIVITIES; activity++) {
        if (!first[activity] || !first[activity]->label || rest[activity] <= large)
            continue;

        const char *call = first[activity]->call,
                   *place = names_fit(arena, first[activity]->label, LONGEST_PLACE);

        VEC_PUSH(arena, lines->list,
                 (struct account_line){rest[activity], account_kind(activity),
                                       account_words(activity),
                                       call && !has_prefix(place, call)
                                           ? SAY("at other lines, most in %s at %s", call, place)
                                           : SAY("at other lines, most at %s", place),
                                       first[activity]->stack});
        rest[activity] = 0;
    }
}

/* Entries that differ only in what the text leaves out, such as a caller, share a line. */
static bool joins_earlier(struct account_lines *lines, const struct account_line *line)
{
    VEC_EACH(earlier, lines->list) {
        if (strcmp(earlier->label, line->label) == 0 && strcmp(earlier->words, line->words) == 0) {
            earlier->ns += line->ns;
            return true;
        }
    }
    return false;
}

static int by_size(const void *left, const void *right)
{
    return descending(((const struct account_line *)left)->ns,
                      ((const struct account_line *)right)->ns);
}

static struct account_parts parts_of(struct arena *arena, const struct model *model)
{
    struct account_parts parts = {0};

    VEC_EACH(each, model->step_account.entries)
        if (each->ns)
            VEC_PUSH(arena, parts.list, (struct entry_part){each->entry, each->ns});
    if (!model->step_account.ns)
        VEC_EACH(entry, model->account.entries)
            VEC_PUSH(arena, parts.list, (struct entry_part){*entry, (*entry)->ns});
    return parts;
}

static const char *title_of(struct arena *arena, const struct model *model, const char *whose)
{
    uint64_t mean = model->step_account.ns, median = model->steps.median_ns;
    const char *star = replay_lacks(model->replay, LOSS_GPU) ? "*" : "";

    if (!mean)
        return SAY("Where the time went%s%s", whose, star);
    return SAY("Where a step goes%s%s%s", whose, star,
               since(mean, median) + since(median, mean) > median / 20
                   ? SAY(" (%s on average)", TIME(mean))
                   : "");
}

/* Set-up and the end, in a line. The user's own line is named where it took most of that. */
static const char *outside_words(struct arena *arena, const struct model *model)
{
    const struct step_account *step = &model->step_account;
    struct judged_kernel other = gpu_times_other_work(model);
    uint64_t by_activity[ACTIVITIES] = {0};
    const struct step_entry *most = NULL;

    VEC_EACH(each, step->entries) {
        by_activity[each->entry->activity] += each->outside_ns;
        most = !most || each->outside_ns > most->outside_ns ? each : most;
    }
    if (other.kernel)
        return SAY("%s in other kernels, most in %s", TIME(other.ns),
                   names_fit(arena, other.kernel->short_name, LONGEST_PLACE));
    if (most && most->entry->label && most->outside_ns > step->outside_ns / 2)
        return SAY("%s %s in %s", account_words(most->entry->activity), TIME(most->outside_ns),
                   names_fit(arena,
                             most->entry->hottest ? most->entry->hottest : most->entry->label,
                             LONGEST_PLACE));
    return rest_line(arena, by_activity).words;
}

/* The longest verdict is always shown. Returns the time of those that are not. */
static uint64_t add_gpu_lines(struct arena *arena, const struct model *model, uint64_t smallest,
                              struct account_lines *lines)
{
    struct gpu_times times = gpu_times_of(arena, model);
    uint64_t rest = 0;

    for (size_t i = 0; i < times.list.count; i++) {
        if (i && (i >= MOST_LINES || times.list.at[i].ns < smallest))
            rest += times.list.at[i].ns;
        else
            VEC_PUSH(arena, lines->list,
                     gpu_account_line(arena, model, &times.list.at[i], lines->whole_ns));
    }
    return rest;
}

struct account_lines account_lines_of(struct arena *arena, const struct model *model,
                                      const char *whose)
{
    const struct step_account *step = &model->step_account;
    struct account_parts parts = parts_of(arena, model);
    struct account_lines lines = {title_of(arena, model, whose),
                                  step->ns ? step->ns : replay_wall_ns(model->replay)};
    uint64_t smallest = scaled(lines.whole_ns, SMALLEST_PERCENT, 100), rest[ACTIVITIES] = {0};
    struct account_line set_up = set_up_line(arena, &parts);
    const struct entry *first[ACTIVITIES] = {NULL};
    size_t others = 0;
    bool shows_set_up = set_up.ns && set_up.ns >= smallest;

    if (step->ns)
        set_up.label = "set-up again";
    if (!parts.list.count)
        return lines;
    if (shows_set_up)
        VEC_PUSH(arena, lines.list, set_up);
    VEC_EACH(part, parts.list) {
        const struct entry *entry = part->entry;

        if (shows_set_up && account_is_set_up(entry->activity))
            continue;
        if (entry->activity == DOING_GPU_WORK) {
            rest[DOING_GPU_WORK] = add_gpu_lines(arena, model, smallest, &lines);
        } else if (part->ns >= smallest && others++ < MOST_LINES) {
            struct account_line line = {part->ns, account_kind(entry->activity),
                                        account_words(entry->activity),
                                        entry_words(arena, model, entry), entry->stack};

            if (!joins_earlier(&lines, &line))
                VEC_PUSH(arena, lines.list, line);
        } else {
            first[entry->activity] = rest[entry->activity] ? first[entry->activity] : entry;
            rest[entry->activity] += part->ns;
        }
    }
    add_spread_lines(arena, &lines, rest, first);
    if (lines.list.count)
        qsort(lines.list.at, lines.list.count, sizeof *lines.list.at, by_size);

    struct account_line small = rest_line(arena, rest);

    if (small.ns > lines.whole_ns / 1000)
        VEC_PUSH(arena, lines.list, small);
    if (step->outside_ns > step->ns)
        lines.outside =
            SAY("Outside the steps, %s: %s.", TIME(step->outside_ns), outside_words(arena, model));
    return lines;
}

const char *account_whose(struct arena *arena, const struct job *job)
{
    return SAY(" in %s%s", replay_process_name(job->typical->replay),
               job->awaited ? ", which the others wait for" : "");
}

const char *account_finding_whose(struct arena *arena, const struct merged_finding *merged)
{
    if (!merged->processes)
        return "";

    const char *name = merged->rank->name;

    return merged->processes > 1
               ? SAY("; in %s processes, worst in %s", COUNT(merged->processes), name)
               : SAY("; in %s", name);
}
