#include "report/views/gpu_account.h"

#include "report/symbols/names.h"

enum { NAMED_KERNELS = 3, DOMINANT_PERCENT = 20 };

#define SAY(...) arena_format(arena, __VA_ARGS__)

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
            words = account_listed(arena, words, copies);
            copies = NULL;
        }
        words = account_listed(
            arena, words,
            named_share(arena, by_operator ? named->name : kernel->short_name, ns, all));
    }
    return copies ? account_listed(arena, words, copies) : words;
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

void gpu_account_add_lines(struct arena *arena, const struct model *model, uint64_t busy_ns,
                           struct account_lines *lines)
{
    VEC_PUSH(arena, lines->list,
             (struct account_line){busy_ns, account_kind(DOING_GPU_WORK),
                                   account_words(DOING_GPU_WORK), gpu_words(arena, model)});
}

void gpu_account_add_asides(struct arena *arena, const struct profile *profile,
                            struct account_lines *lines)
{
    const char *hint = kernel_hint(arena, &profile->model);

    if (hint)
        VEC_PUSH(arena, lines->asides, hint);
}
