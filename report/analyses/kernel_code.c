#include "report/analyses/kernel_code.h"

const char *kernel_code_suspicion(const struct code_facts *facts)
{
    /* sin and cos keep so much there, for huge arguments that hardly ever come. */
    enum { TRIGONOMETRY_BYTES = 40 };

    if (facts->converts_in_loop)
        return "converts between float and double in a loop";
    if (facts->spills_in_loops)
        return "spills registers in a loop";
    return facts->locals_in_loops && facts->function->record->local_bytes > TRIGONOMETRY_BYTES
               ? "uses local memory in a loop"
               : NULL;
}

static void finish(void *state, struct replay *replay)
{
    struct kernel_code *code = state;

    VEC_EACH(each, replay->kernels.list) {
        const struct shape_time *shape = kernel_times_of(code->times, *each)->main_shape;
        const struct gpu_function *function =
            shape ? gpu_function_launched(&replay->catalog, shape->record) : NULL;

        if (function != kernel_code_of(code, *each)->function)
            *SIDE_ENTRY(&replay->arena, code->by_kernel, (*each)->index) =
                function ? facts_gather(&replay->catalog, function) : (struct code_facts){0};
    }
}

const struct analysis kernel_code_analysis = {.finish = finish};
