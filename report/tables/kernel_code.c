/* What the code of the kernels that matter shows. */
#include "report/tables/table.h"

#include <inttypes.h>

static const char *local_use(const struct code_facts *facts, uint64_t local_bytes)
{
    if (!local_bytes)
        return "none";
    if (!facts->knows_spills)
        return NULL;
    if (!facts->spills)
        return "arrays";
    return facts->by_space[SPACE_LOCAL] > facts->spills ? "both" : "spills";
}

static void add_kernel(struct table *table, const struct kernel *kernel,
                       const struct kernel_time *timed, const struct code_facts *facts)
{
    static const char *const caps[] = {"hardware", "launch bounds", "option"};
    const struct record_shape *shape = timed->main_shape->record;
    uint64_t architecture = facts->function->record->architecture;
    uint64_t local_bytes = larger(shape->local_bytes, facts->function->record->local_bytes);
    const uint32_t *kinds = facts->by_kind, *spaces = facts->by_space;
    bool is_known = facts->instructions, has_cap = facts->function->record->attributes;

#define COUNTED(count) maybe(is_known, count)
    TABLE_ROW(table, timed->ns, text(kernel->short_name), number(timed->ns),
              text(architecture ? arena_format(table->arena, "sm_%" PRIu64, architecture) : NULL),
              flag(facts->is_debug), number(shape->registers),
              maybe(has_cap, facts->function->most_registers),
              text(has_cap ? caps[facts->function->cap] : NULL), number(local_bytes),
              text(local_use(facts, local_bytes)), maybe(facts->knows_spills, facts->spills),
              maybe(facts->knows_spills, facts->spills_in_loops), COUNTED(facts->instructions),
              COUNTED(facts->loops), COUNTED(spaces[SPACE_GLOBAL] + kinds[SASS_COPY]),
              COUNTED(spaces[SPACE_SHARED]), COUNTED(spaces[SPACE_LOCAL]),
              COUNTED(spaces[SPACE_GENERIC]), COUNTED(spaces[SPACE_CONSTANT]),
              COUNTED(kinds[SASS_ATOMIC] + kinds[SASS_REDUCTION]), COUNTED(kinds[SASS_TEXTURE]),
              COUNTED(kinds[SASS_FP64]), COUNTED(kinds[SASS_FP32]), COUNTED(kinds[SASS_FP16]),
              COUNTED(kinds[SASS_TENSOR]), COUNTED(kinds[SASS_SPECIAL]),
              COUNTED(kinds[SASS_WIDEN] + kinds[SASS_NARROW]), COUNTED(kinds[SASS_CONVERSION]),
              COUNTED(kinds[SASS_INTEGER] + kinds[SASS_MOVE] + kinds[SASS_UNIFORM]),
              COUNTED(kinds[SASS_SHUFFLE]), COUNTED(kinds[SASS_BARRIER] + kinds[SASS_FENCE]),
              COUNTED(kinds[SASS_BRANCH] + kinds[SASS_CALL] + kinds[SASS_RETURN] +
                      kinds[SASS_EXIT] + kinds[SASS_CONTROL]),
              COUNTED(kinds[SASS_UNKNOWN]));
#undef COUNTED
}

void table_kernel_code(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"kernel", "Kernels' code"}, {"total_ns", NULL, AS_TIME}, {"architecture"},
                  {"debug", "-G", AS_FLAG}, {"registers", "regs", AS_COUNT},
                  {"max_registers", "of", AS_COUNT}, {"registers_limited_by"},
                  {"local_bytes", "local", AS_BYTES}, {"local_use", "holds"},
                  {"spill_instructions", NULL, AS_COUNT},
                  {"spill_instructions_in_loops", NULL, AS_COUNT},
                  {"instructions", "instr.", AS_COUNT}, {"loops", NULL, AS_COUNT},
                  {"classes.global", "global", AS_COUNT}, {"classes.shared", "shared", AS_COUNT},
                  {"classes.local", NULL, AS_COUNT}, {"classes.generic", NULL, AS_COUNT},
                  {"classes.constant", NULL, AS_COUNT}, {"classes.atomic", NULL, AS_COUNT},
                  {"classes.texture", NULL, AS_COUNT}, {"classes.fp64", "fp64", AS_COUNT},
                  {"classes.fp32", "fp32", AS_COUNT}, {"classes.fp16", NULL, AS_COUNT},
                  {"classes.tensor", "tensor", AS_COUNT}, {"classes.special", NULL, AS_COUNT},
                  {"classes.float_double", NULL, AS_COUNT}, {"classes.conversion", NULL, AS_COUNT},
                  {"classes.integer", NULL, AS_COUNT}, {"classes.shuffle", NULL, AS_COUNT},
                  {"classes.barrier", NULL, AS_COUNT}, {"classes.control", NULL, AS_COUNT},
                  {"classes.unknown", NULL, AS_COUNT});
    table->is_measured =
        replay_saw_gpu(model->replay) && model->replay->header.identity.version >= 3;
    table->is_dull = true;
    table->footnote = "Counts are of instructions in the code, however often they ran.";
    VEC_EACH(kernel, model->replay->kernels.list) {
        const struct kernel_time *timed = kernel_times_of(&model->kernels, *kernel);
        const struct code_facts *facts = kernel_code_of(&model->code, *kernel);

        if (facts->function && timed->launches)
            add_kernel(table, *kernel, timed, facts);
    }
}
