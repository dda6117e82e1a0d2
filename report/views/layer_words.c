#include "report/views/layer_words.h"

#include "report/symbols/operators.h"

#include <stdlib.h>

/* A list stops once it is this long. */
enum { LONG_ENOUGH = 26, LONGEST_LABEL = 24, MOST_NAMED = 3 };

#define NEARLY_ALL 0.85
#define SAY(...) arena_format(arena, __VA_ARGS__)

struct layer_share {
    const char *name;
    const struct stack *stack;
    uint64_t ns;
};

struct layer_shares {
    VEC(struct layer_share) list;
    uint64_t ns;
};

static uint64_t weight_of(const struct model *model, const struct model_work *work)
{
    return model->step_account.ns ? layer_times_in_a_step(&model->steps, work) : work->ns;
}

/* Each kernel's time, divided among the stacks that launched it. */
static struct layer_shares shares_of(struct arena *arena, const struct model *model,
                                     const struct judged_time *time)
{
    struct layer_shares shares = {0};

    VEC_EACH(each, time->kernels) {
        const struct work_of_kernel *of_kernel =
            SIDE_READ(model->layers.by_kernel, each->kernel->index);
        uint64_t all = 0;

        VEC_EACH(work, of_kernel->list)
            all += weight_of(model, *work);
        VEC_EACH(work, of_kernel->list) {
            struct layer_share share = {NULL, (*work)->stack,
                                        scaled(each->ns, weight_of(model, *work), all)};

            VEC_PUSH(arena, shares.list, share);
            shares.ns += share.stack->layer || share.stack->phase == PHASE_OPTIMIZER ? share.ns : 0;
        }
    }
    return shares;
}

/* A path's start says least, so it begins with the list of repeats, or later if it is long. */
static const char *short_label(const struct layer *layer)
{
    const char *label = layer->label;

    const char *repeats = strchr(label, '*');

    for (const char *dot; (dot = strchr(label, '.')); label = dot + 1)
        if (strlen(label) <= LONGEST_LABEL && (!repeats || dot + 1 >= repeats))
            break;
    return label;
}

static const char *operator_name(struct arena *arena, const struct stack *stack)
{
    const char *name = operator_of(arena, &stack->frames);

    return name                                       ? name
           : layers_are_compiled_away(&stack->frames) ? "compiled code"
                                                      : stack->line->label;
}

static const char *layer_name(struct arena *arena, const struct stack *stack)
{
    if (stack->phase == PHASE_OPTIMIZER)
        return "the optimizer";
    return stack->layer ? short_label(stack->layer) : operator_name(arena, stack);
}

static const char *class_name(struct arena *arena, const struct stack *stack)
{
    return stack->layer ? stack->layer->class_name : layer_name(arena, stack);
}

/* The layer around says more than q_proj, k_proj and v_proj, which hold no others. */
static const char *group_name(struct arena *arena, const struct stack *stack)
{
    const struct layer *around =
        stack->layer && !stack->layer->holds_others ? layer_around(stack->layer) : NULL;

    return around && around->label == around->path ? short_label(around) : layer_name(arena, stack);
}

static int by_time(const void *left, const void *right)
{
    const struct layer_share *a = left, *b = right;

    return a->ns != b->ns ? descending(a->ns, b->ns) : strcmp(a->name, b->name);
}

typedef const char *stack_namer(struct arena *arena, const struct stack *stack);

/* Largest first. If `within` is not NULL, only of the shares to which it gives the name `only`. */
static struct layer_shares summed(struct arena *arena, const struct layer_shares *shares,
                                  stack_namer *name_of, stack_namer *within, const char *only)
{
    struct layer_shares sums = {0};
    struct map places = {0};

    VEC_EACH(share, shares->list) {
        if (within && strcmp(within(arena, share->stack), only) != 0)
            continue;

        const char *name = name_of(arena, share->stack);
        void **slot = map_text_slot(&places, arena, name);

        if (!*slot) {
            VEC_PUSH(arena, sums.list, (struct layer_share){name, share->stack});
            *slot = (void *)(uintptr_t)sums.list.count;
        }
        sums.list.at[(uintptr_t)*slot - 1].ns += share->ns;
        sums.ns += share->ns;
    }
    if (sums.list.count)
        qsort(sums.list.at, sums.list.count, sizeof *sums.list.at, by_time);
    return sums;
}

/* With their shares of `whole_ns`, unless that is 0. */
static const char *listed(struct arena *arena, struct layer_shares sums, uint64_t whole_ns)
{
    const char *words = "";

    for (size_t i = 0; i < smaller(sums.list.count, MOST_NAMED); i++) {
        const struct layer_share *each = &sums.list.at[i];

        if (i && (each->ns < sums.ns / 20 || strlen(words) > LONG_ENOUGH))
            break;
        words = SAY("%s%s%s%s", words, i ? ", " : "", each->name,
                    whole_ns && sums.list.count > 1 ? SAY(" %s", SHARE(each->ns, whole_ns)) : "");
    }
    return words;
}

static bool is_nearly_all(const struct layer_shares *sums)
{
    return ratio(sums->list.at[0].ns, sums->ns) >= NEARLY_ALL;
}

static const char *one_layer(struct arena *arena, const struct layer_shares *shares,
                             const struct layer_share *layer)
{
    const struct frame *frame = layer->stack->line->location.frame;

    if (layer->stack->phase == PHASE_OPTIMIZER && frame)
        return SAY("%s, from %s", layer->name, frame_label(arena, frame));
    return SAY("%s: %s", layer->name,
               listed(arena, summed(arena, shares, operator_name, layer_name, layer->name), 0));
}

const char *layer_words(struct arena *arena, const struct model *model,
                        const struct judged_time *time, uint64_t whole_ns)
{
    struct layer_shares shares = shares_of(arena, model, time);

    if (shares.ns <= time->ns / 2)
        return NULL;

    struct layer_shares layers = summed(arena, &shares, layer_name, NULL, NULL),
                        classes = summed(arena, &shares, class_name, NULL, NULL);

    if (!layers.list.count || !classes.list.count)
        return NULL;

    const char *class = classes.list.at[0].name;

    if (time->ns <= whole_ns / 10)
        whole_ns = 0;
    if (is_nearly_all(&layers))
        return one_layer(arena, &shares, &layers.list.at[0]);
    if (is_nearly_all(&classes))
        return SAY("%s: %s", class,
                   listed(arena, summed(arena, &shares, group_name, class_name, class), whole_ns));

    struct layer_shares groups = summed(arena, &shares, group_name, NULL, NULL);

    /* Where no two groups stand out, as in a deep convolutional network, classes may. */
    return listed(arena,
                  groups.list.count < 3 ||
                          groups.list.at[0].ns + groups.list.at[1].ns > groups.ns / 3 * 2
                      ? groups
                      : classes,
                  whole_ns);
}
