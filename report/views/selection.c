#include "report/views/selection.h"

#include "report/views/kernel_hints.h"

/* Of the time after start-up, and of the GPU's memory. */
enum { TELLING_TIME_PERCENT = 5, TELLING_MEMORY_PERCENT = 50 };

/* Why a table may be of use. */
enum table_reason {
    WHEN_ANY = 1 << 0,
    WHEN_NO_ACCOUNT = 1 << 1, /* the first screen cannot say where the time went */
    WHEN_COPYING = 1 << 2,
    WHEN_RUNNING_DRY = 1 << 3,
    WHEN_PAGING = 1 << 4,
    WHEN_ALLOCATING = 1 << 5,
    WHEN_LEAKING = 1 << 6,
    WHEN_FULL = 1 << 7,
    WHEN_HOST_BOUND = 1 << 8,
    WHEN_ROOM = 1 << 12,     /* much of the GPU's time is below every limit */
    WHEN_NO_LINES = 1 << 13, /* the first screen names no line inside a kernel */
    WHEN_OPERATORS = 1 << 14,
    WHEN_RANGES = 1 << 15,
};

/* A section that is not here is shown whenever it has rows. */
static const struct table_use {
    const char *section;
    unsigned reasons;
    bool trims;
} uses[] = {
    {"operators", WHEN_OPERATORS, true},
    {"products", WHEN_ANY, true},
    {"tensors", WHEN_FULL | WHEN_LEAKING, true},
    {"workers", WHEN_HOST_BOUND, true},
    {"kernels", WHEN_ANY, true},
    {"gpu-use", WHEN_ROOM},
    {"stalls", WHEN_NO_LINES, true},
    {"hot-lines", WHEN_NO_LINES, true},
    {"occupancy", 0},
    {"launch-sites", 0},
    {"copies", 0},
    {"copy-sites", WHEN_COPYING, true},
    {"waits", WHEN_NO_ACCOUNT | WHEN_RUNNING_DRY, true},
    {"calls", WHEN_NO_ACCOUNT},
    {"ranges", WHEN_NO_ACCOUNT | WHEN_RANGES},
    {"startup", WHEN_NO_ACCOUNT},
    {"memory", WHEN_NO_ACCOUNT},
    {"chart", WHEN_NO_ACCOUNT | WHEN_FULL | WHEN_LEAKING},
    {"sites", WHEN_NO_ACCOUNT | WHEN_ALLOCATING},
    {"peak", WHEN_NO_ACCOUNT | WHEN_FULL, true},
    {"leaks", WHEN_NO_ACCOUNT | WHEN_LEAKING},
    {"unified", WHEN_NO_ACCOUNT | WHEN_PAGING},
    {"ledger", WHEN_NO_ACCOUNT | WHEN_FULL},
    {"limits", WHEN_NO_ACCOUNT | WHEN_FULL},
    {"pool", WHEN_NO_ACCOUNT},
};

static const struct table_use *use_of(const struct section *section)
{
    for (size_t i = 0; i < COUNT_OF(uses); i++)
        if (strcmp(uses[i].section, section->name) == 0)
            return &uses[i];
    return NULL;
}

static unsigned reasons_of_findings(const struct verdict *verdict)
{
    static const unsigned reasons[RULE_COUNT] = {
        [out_of_memory_rule_id] = WHEN_FULL,
        [host_bound_rule_id] = WHEN_HOST_BOUND,
        [regrow_rule_id] = WHEN_ALLOCATING,
        [allocation_in_loop_rule_id] = WHEN_ALLOCATING,
        [growth_rule_id] = WHEN_LEAKING,
        [leak_rule_id] = WHEN_LEAKING,
        [late_free_rule_id] = WHEN_FULL,
        [repeated_upload_rule_id] = WHEN_COPYING,
        [needless_download_rule_id] = WHEN_COPYING,
        [round_trip_rule_id] = WHEN_COPYING,
        [pageable_copy_rule_id] = WHEN_COPYING,
        [small_copies_rule_id] = WHEN_COPYING,
        [host_wait_rule_id] = WHEN_RUNNING_DRY,
    };
    unsigned all = 0;

    VEC_EACH(finding, verdict->findings)
        all |= finding->is_footnote ? 0 : reasons[finding->id];
    return all;
}

static bool fills_a_gpu(const struct model *model)
{
    for (size_t ordinal = 0; ordinal < TRACE_MAX_DEVICES; ordinal++) {
        uint64_t size = catalog_device(&model->replay->catalog, ordinal)->memory;

        if (size && model->memory.devices[ordinal] &&
            model->memory.devices[ordinal]->peak_bytes >= scaled(size, TELLING_MEMORY_PERCENT, 100))
            return true;
    }
    return false;
}

static bool copies_much(const struct model *model)
{
    const struct steps *steps = &model->steps;
    uint64_t ns = 0;

    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        ns += copies_total(&model->copies, direction).ns;
    if (model->step_account.ns)
        ns = smaller(ns, since(steps->kernel_ns, steps->whole.busy_ns));
    return ns > scaled(model_active_ns(model), TELLING_TIME_PERCENT, 100);
}

/* A library's calls alone are in the table of products. */
static bool has_operators(const struct model *model)
{
    VEC_EACH(use, model->operators.uses)
        if ((*use)->whole->name && (*use)->stack->line->location.is_framework)
            return true;
    return false;
}

/* Libraries mark their own calls, in named domains. */
static bool has_telling_ranges(const struct model *model)
{
    uint64_t least = scaled(model_active_ns(model), TELLING_TIME_PERCENT, 100);

    VEC_EACH(scope, model->replay->scopes.list) {
        const struct scope_totals *totals = SIDE_READ(model->ranges.by_scope, (*scope)->index);

        if ((totals->host_ns || totals->launches) && !(*scope)->is_compilers &&
            (!totals->has_domain || totals->kernel_ns > least))
            return true;
    }
    return false;
}

static bool names_lines(const struct profile *profile)
{
    struct arena arena = {0};
    struct kernel_hints hints = kernel_hints_of(&arena, profile);
    bool does = false;

    VEC_EACH(hint, hints.list)
        does |= hint->lines.count > 0;
    VEC_EACH(finding, profile->verdict.findings)
        does |= finding->kernel != NULL;
    arena_free(&arena);
    return does;
}

static unsigned reasons_of_figures(const struct model *model)
{
    return WHEN_ANY | (model->account.by_activity[DOING_GPU_WORK] ? 0 : WHEN_NO_ACCOUNT) |
           (copies_much(model) ? WHEN_COPYING : 0) |
           (uvm_moved(&model->unified.totals) ? WHEN_PAGING : 0) |
           (model->bounds.below_limits_ns > model_active_ns(model) / 4 ? WHEN_ROOM : 0) |
           (has_operators(model) ? WHEN_OPERATORS : 0) |
           (has_telling_ranges(model) ? WHEN_RANGES : 0) | (fills_a_gpu(model) ? WHEN_FULL : 0);
}

bool selection_has(const struct section *section, const struct profile *profile)
{
    const struct table_use *use = use_of(section);

    if (use && use->reasons == WHEN_NO_LINES)
        return !names_lines(profile);
    return !use || use->reasons & (reasons_of_findings(&profile->verdict) |
                                   reasons_of_figures(&profile->model));
}

bool selection_is_short(const struct section *section, const struct profile *profile)
{
    return selection_trims(section) && has_operators(&profile->model);
}

bool selection_trims(const struct section *section)
{
    return use_of(section) && use_of(section)->trims;
}
