#include "report/views/gpu_account.h"

#include "report/rules/kernel_stacks.h"
#include "report/symbols/names.h"
#include "report/views/layer_words.h"

#include <stdlib.h>

enum { MOST_NAMES = 3, LONGEST_NAME = 36, NAMED_PERCENT = 5 };

#define SAY(...) arena_format(arena, __VA_ARGS__)

struct named_time {
    const char *name;
    uint64_t ns;
};

struct named_times {
    VEC(struct named_time) list;
    bool is_rough; /* good for an order, but not for figures */
};

static void add_name(struct arena *arena, struct named_times *names, const char *name, uint64_t ns)
{
    VEC_EACH(known, names->list) {
        if (known->name == name) {
            known->ns += ns;
            return;
        }
    }
    VEC_PUSH(arena, names->list, (struct named_time){name, ns});
}

static int by_named_time(const void *left, const void *right)
{
    const struct named_time *a = left, *b = right;

    return a->ns != b->ns ? descending(a->ns, b->ns) : strcmp(a->name, b->name);
}

/* Several operators may launch a kernel in one shape, and only the last of them is known. */
static void add_operators_of(struct arena *arena, const struct model *model,
                             const struct judged_kernel *each, struct named_times *names)
{
    const struct kernel_time *timed = kernel_times_of(&model->kernels, each->kernel);

    VEC_EACH(shape, model->replay->kernels.shape_list) {
        const struct operator_use *use = SIDE_READ(model->operators.by_shape, (*shape)->index)->use;

        if ((*shape)->kernel == each->kernel)
            add_name(arena, names,
                     use && use->whole->name ? use->whole->name : each->kernel->short_name,
                     scaled(each->ns, SIDE_READ(model->kernels.by_shape, (*shape)->index)->ns,
                            timed->ns));
    }
}

/* Whether these kernels, in the steps if there are any, are nearly all that the run launched. */
static bool stands_for_all(const struct model *model, const struct judged_time *time)
{
    double ns = 0;

    VEC_EACH(each, time->kernels)
        ns +=
            (double)kernel_times_of(&model->kernels, each->kernel)->ns *
            (model->step_account.ns && steps_kernel_share(&model->steps, each->kernel->index) < 0.5
                 ? 0
                 : 1);
    return ns > 0.98 * (double)model->kernels.ns;
}

/* A framework's user knows its operators, and not its kernels. */
static struct named_times names_of(struct arena *arena, const struct model *model,
                                   const struct judged_time *time)
{
    enum { MOST_KERNELS = 64 };
    bool by_operator = model->operators.named_ns > model->kernels.ns / 2;
    struct named_times names = {.is_rough = by_operator && !stands_for_all(model, time)};

    if (by_operator && !names.is_rough) {
        VEC_EACH(each, model->operators.names)
            if ((*each)->name)
                VEC_PUSH(arena, names.list,
                         (struct named_time){(*each)->name,
                                             scaled(time->ns, (*each)->ns, model->kernels.ns)});
    } else {
        for (size_t i = 0; i < smaller(time->kernels.count, MOST_KERNELS); i++) {
            const struct judged_kernel *each = &time->kernels.at[i];

            if (by_operator)
                add_operators_of(arena, model, each, &names);
            else
                add_name(arena, &names, each->kernel->short_name, each->ns);
        }
    }
    if (names.list.count)
        qsort(names.list.at, names.list.count, sizeof *names.list.at, by_named_time);
    return names;
}

static const char *kernel_words(struct arena *arena, const struct model *model,
                                const struct judged_time *time, uint64_t whole_ns)
{
    struct named_times names = names_of(arena, model, time);
    bool is_alone =
        names.list.count == 1 || (names.list.count && names.list.at[0].ns > time->ns / 50 * 49);
    bool has_shares = !names.is_rough && !is_alone && time->ns > whole_ns / 10;
    const char *by_layer = layer_words(arena, model, time, whole_ns),
               *words = by_layer ? by_layer : "";

    size_t i = 0;
    uint64_t named_ns = 0;

    /* Where many kernels share the time, one stands for them, and the table has the others. */
    uint64_t least_ns = names.list.count >= MOST_NAMES ? scaled(whole_ns, NAMED_PERCENT, 100) : 0;

    for (; !by_layer && i < smaller(names.list.count, MOST_NAMES); i++) {
        const struct named_time *each = &names.list.at[i];
        const char *name = names_fit(arena, each->name, LONGEST_NAME);

        if (i && (each->ns < larger(time->ns / 50, least_ns) || strlen(words) > LONGEST_NAME))
            break;
        words = account_listed(arena, words,
                               has_shares ? SAY("%s %s", name, SHARE(each->ns, whole_ns)) : name);
        named_ns += each->ns;
    }
    if (i && i < names.list.count && named_ns < time->ns / 4 * 3)
        words = SAY("%s and others", words);
    if (time->judgement.basis != BASIS_MIX)
        return words;
    return SAY("judged %s: %s", is_alone ? "with other work" : "together", words);
}

/* The line that copies for longest, in the steps if there are any. */
static struct account_line copy_line(struct arena *arena, const struct model *model,
                                     struct account_line line)
{
    double most = 0;

    line.words = "";
    VEC_EACH(each, model->replay->lines.list) {
        for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
            struct transfer copies = copies_at(&model->copies, *each, direction);
            double ns = (double)copies.ns;

            /* A line that the steps repeat mostly has as many copies as there are steps. */
            if (model->step_account.ns && ns > most)
                ns *= copies.count < model->steps.whole.laps
                          ? 0.0001
                          : 0.01 + step_account_line_share(&model->step_account, *each);
            if (ns <= most)
                continue;
            most = ns;
            line.words = SAY("most at %s: %s, %s", (*each)->label, direction_names[direction],
                             figure_rate(ratio(copies.bytes, copies.ns) * 1e9).text);
            line.stack = (*each)->stack;
        }
    }
    return line;
}

struct account_line gpu_account_line(struct arena *arena, const struct model *model,
                                     const struct judged_time *time, uint64_t whole_ns)
{
    struct account_line line = {
        time->ns, account_kind(DOING_GPU_WORK),
        SAY("%s, %s", account_words(DOING_GPU_WORK), bounds_words(arena, time))};

    if (time->is_copying)
        return copy_line(arena, model, line);
    line.words = kernel_words(arena, model, time, whole_ns);
    if (time->kernels.count)
        line.stack = kernel_launch_stack(model, time->kernels.at[0].kernel);
    return line;
}
