#include "report/views/account.h"

#include "report/symbols/names.h"

#include <stdlib.h>

enum { MOST_LINES = 6, NAMED_KERNELS = 3, SMALLEST_PERCENT = 2, DOMINANT_PERCENT = 20 };
enum { SPREAD_PERCENT = 10, LONGEST_PLACE = 54 };

#define SAY(...) arena_format(arena, __VA_ARGS__)

static const char *listed(struct arena *arena, const char *list, const char *item)
{
    return *list ? SAY("%s, %s", list, item) : item;
}

/* The longest-running kernel that comes after `after` in that order. */
static const struct kernel *next_kernel(const struct model *model, const struct kernel *after)
{
    const struct kernel *best = NULL;
    uint64_t most = 0, limit = after ? kernel_times_of(&model->kernels, after)->ns : UINT64_MAX;

    VEC_EACH(kernel, model->replay->kernels.list) {
        uint64_t ns = kernel_times_of(&model->kernels, *kernel)->ns;

        if (ns > most &&
            (ns < limit || (after && ns == limit && (*kernel)->index > after->index))) {
            best = *kernel;
            most = ns;
        }
    }
    return best;
}

static const struct operator_time *next_operator(const struct model *model,
                                                 const struct operator_time *after)
{
    const struct operator_time *best = NULL;

    VEC_EACH(each, model->operators.names)
        if ((*each)->name && (*each)->ns > (best ? best->ns : 0) &&
            (!after || (*each)->ns < after->ns))
            best = *each;
    return best;
}

static const char *named_share(struct arena *arena, const char *name, uint64_t ns, uint64_t all)
{
    enum { LONGEST_NAME = 36 };

    return SAY("%s %s", names_fit(arena, name, LONGEST_NAME), SHARE(ns, all));
}

static const char *gpu_words(struct arena *arena, const struct model *model)
{
    const struct operator_time *named = NULL;
    const struct kernel *kernel = NULL;
    uint64_t copying = 0;
    const char *words = "";

    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        copying += copies_total(&model->copies, direction).ns;

    uint64_t all = model->kernels.ns + copying;
    const char *copies =
        copying && copying >= all / 10 ? SAY("copies %s", SHARE(copying, all)) : NULL;
    bool by_operator = model->operators.named_ns > model->kernels.ns / 2;

    for (int count = copies != NULL; count < NAMED_KERNELS; count++) {
        if (by_operator ? !(named = next_operator(model, named))
                        : !(kernel = next_kernel(model, kernel)))
            break;

        uint64_t ns = by_operator ? named->ns : kernel_times_of(&model->kernels, kernel)->ns;

        if (count && ns < all / 100)
            break;
        if (copies && copying >= ns) {
            words = listed(arena, words, copies);
            copies = NULL;
        }
        words = listed(arena, words,
                       named_share(arena, by_operator ? named->name : kernel->short_name, ns, all));
    }
    return copies ? listed(arena, words, copies) : words;
}

static const char *kernel_hint(struct arena *arena, const struct model *model)
{
    const struct replay *replay = model->replay;
    const struct kernel *kernel = next_kernel(model, NULL);
    const struct kernel_time *timed = kernel ? kernel_times_of(&model->kernels, kernel) : NULL;

    if (!timed || timed->is_graph ||
        timed->ns < scaled(model_active_ns(model), DOMINANT_PERCENT, 100))
        return NULL;

    const struct record_shape *shape = timed->main_shape->record;
    uint64_t blocks = shape->grid[0] * shape->grid[1] * shape->grid[2];
    uint64_t multiprocessors =
        catalog_device(&replay->catalog, timed->main_shape->device)->multiprocessors;

    if (blocks && blocks < multiprocessors / 2)
        return SAY("The grid of %s is too small for this GPU: %s block%s for %s multiprocessors.",
                   kernel->short_name, COUNT(blocks), PLURAL(blocks), COUNT(multiprocessors));
    return replay->header.identity.level < 3
               ? SAY("--level 3 shows why %s takes its time, line by line.", kernel->short_name)
               : NULL;
}

static const char *entry_words(struct arena *arena, const struct model *model,
                               const struct entry *entry)
{
    switch (entry->activity) {
    case DOING_GPU_WORK:
        return gpu_words(arena, model);
    case DOING_LAUNCHING:
        return SAY("the host getting from one to the next of %s launches",
                   COUNT(model->kernels.launches));
    case DOING_QUEUED:
        return "handed over in time, and not yet begun by the GPU";
    case DOING_CUPROF:
        return "its start-up, and an estimate of its cost on each call";
    case DOING_UNEXPLAINED:
        return "neither a call nor a sample says what the host did";
    case DOING_UNSAMPLED:
        return SAY("not sampled; before %s", entry->label);
    default:
        break;
    }

    const char *place = entry->label ? entry->label : "(no stack)";

    if (entry->call && strncmp(place, entry->call, strlen(entry->call)) == 0)
        return place;
    if (entry->call)
        return SAY("%s in %s", entry->call, place);
    return entry->hottest ? SAY("%s, from %s", entry->hottest, place) : place;
}

static struct account_line set_up_line(struct arena *arena, const struct account *account)
{
    struct account_line line = {0, "set-up", ""};

    VEC_EACH(entry, account->entries) {
        if (!account_is_set_up((*entry)->activity))
            continue;
        if ((*entry)->ns >= line.ns / 20)
            line.words =
                listed(arena, line.words,
                       SAY("%s %s", account_words((*entry)->activity), TIME((*entry)->ns)));
        line.ns += (*entry)->ns;
    }
    return line;
}

/* Small entries, summed by their activity. */
static struct account_line rest_line(struct arena *arena, uint64_t by_activity[ACTIVITIES])
{
    enum { NAMED = 3 };
    struct account_line line = {0, "the rest", ""};

    for (int i = 0; i < ACTIVITIES; i++)
        line.ns += by_activity[i];
    for (int named = 0; named < NAMED; named++) {
        enum activity most = 0;

        for (enum activity activity = 0; activity < ACTIVITIES; activity++)
            most = by_activity[activity] > by_activity[most] ? activity : most;
        if (by_activity[most])
            line.words = listed(arena, line.words,
                                SAY("%s %s", account_words(most), TIME(by_activity[most])));
        by_activity[most] = 0;
    }
    return line;
}

/* Many small entries of one activity may be large together. */
static void add_spread_lines(struct arena *arena, const struct model *model,
                             struct account_lines *lines, uint64_t rest[ACTIVITIES],
                             const struct entry *const first[ACTIVITIES])
{
    uint64_t large = scaled(replay_wall_ns(model->replay), SPREAD_PERCENT, 100);

    for (enum activity activity = 0; activity < ACTIVITIES; activity++) {
        if (!first[activity] || !first[activity]->label || rest[activity] <= large)
            continue;

        const char *call = first[activity]->call,
                   *place = names_fit(arena, first[activity]->label, LONGEST_PLACE);

        VEC_PUSH(arena, lines->list,
                 (struct account_line){rest[activity], account_words(activity),
                                       call ? SAY("at other lines, most in %s at %s", call, place)
                                            : SAY("at other lines, most at %s", place),
                                       first[activity]->stack});
        rest[activity] = 0;
    }
}

static int by_size(const void *left, const void *right)
{
    return descending(((const struct account_line *)left)->ns,
                      ((const struct account_line *)right)->ns);
}

struct account_lines account_lines_of(struct arena *arena, const struct model *model)
{
    uint64_t smallest = scaled(replay_wall_ns(model->replay), SMALLEST_PERCENT, 100),
             rest[ACTIVITIES] = {0};
    struct account_line set_up = set_up_line(arena, &model->account);
    const struct entry *first[ACTIVITIES] = {NULL};
    struct account_lines lines = {0};
    bool shows_set_up = set_up.ns && set_up.ns >= smallest;

    if (!model->account.entries.count)
        return lines;
    if (shows_set_up)
        VEC_PUSH(arena, lines.list, set_up);
    VEC_EACH(each, model->account.entries) {
        const struct entry *entry = *each;

        if (shows_set_up && account_is_set_up(entry->activity))
            continue;
        if (entry->activity == DOING_GPU_WORK ||
            (entry->ns >= smallest && lines.list.count < MOST_LINES)) {
            VEC_PUSH(arena, lines.list,
                     (struct account_line){entry->ns, account_words(entry->activity),
                                           entry_words(arena, model, entry), entry->stack});
            continue;
        }
        if (!rest[entry->activity])
            first[entry->activity] = entry;
        rest[entry->activity] += entry->ns;
    }
    add_spread_lines(arena, model, &lines, rest, first);
    if (lines.list.count)
        qsort(lines.list.at, lines.list.count, sizeof *lines.list.at, by_size);

    struct account_line others = rest_line(arena, rest);

    if (others.ns)
        VEC_PUSH(arena, lines.list, others);
    lines.kernel_hint = kernel_hint(arena, model);
    return lines;
}

const char *account_all_clear(struct arena *arena, const struct model *model)
{
    const struct replay *replay = model->replay;
    const uint64_t *spent = model->account.by_activity;
    uint64_t wall = replay_wall_ns(replay),
             unknown = spent[DOING_UNEXPLAINED] + spent[DOING_UNSAMPLED];
    uint64_t sound =
        spent[DOING_GPU_WORK] + spent[DOING_CUPROF] + account_set_up_ns(&model->account);

    if (!replay_saw_gpu(replay) || !replay_is_complete(replay) || replay_lacks(replay, LOSS_GPU))
        return "Found nothing to fix in what was measured.";
    if (unknown > wall / 10)
        return SAY("No rule fired, but %s of the run is unexplained or was not sampled.",
                   SHARE(unknown, wall));
    if (sound < wall / 4 * 3)
        return SAY(
            "No rule fired, but the GPU waits for the host for %s of the run, at the lines above.",
            SHARE(wall - sound, wall));
    if (model->steps.count && model->steps.gpu_busy_share < 0.5)
        return SAY("No rule fired, but the GPU is busy for only %s of a step.",
                   figure_share(model->steps.gpu_busy_share).text);
    return "Found nothing to fix.";
}

const char *account_job_all_clear(struct arena *arena, const struct job *job)
{
    return job->has_gpu_times && job->typical ? account_all_clear(arena, &job->typical->model)
                                              : "Found nothing to fix in what was measured.";
}

const char *account_whose(struct arena *arena, const struct job *job)
{
    return SAY(" in %s%s", replay_process_name(job->typical->replay),
               job->awaited ? ", which the others wait for" : "");
}

const char *account_finding_whose(struct arena *arena, const struct merged_finding *merged)
{
    const char *name = merged->rank->name;

    if (!merged->processes)
        return "";
    return merged->processes > 1
               ? SAY("; in %s processes, worst in %s", COUNT(merged->processes), name)
               : SAY("; in %s", name);
}
