/* Folded stacks, as flame-graph tools and speedscope read them. */
#include "report/exports/exports.h"
#include "report/util/escape.h"

#include <inttypes.h>

static void write_stack(void *context, const struct flame_frame *frames, size_t depth,
                        uint64_t weight)
{
    const struct export *export = context;
    FILE *out = export->output.file;

    if (export->state)
        fprintf(out, "%s;", (const char *)export->state);
    for (size_t i = 0; i < depth; i++) {
        escape_write(out, frames[i].label, FOR_FOLDED);
        fputc(i + 1 < depth ? ';' : ' ', out);
    }
    fprintf(out, "%" PRIu64 "\n", weight);
}

static void end_process(struct export *export, struct profile *profile)
{
    if (((export->weight == BY_GPU_TIME || export->weight == BY_IDLE_TIME) &&
         !replay_saw_gpu(profile->replay)) ||
        (export->weight == BY_MIGRATION && !replay_measured(profile->replay, MEASURED_UVM)))
        complain("%s: %s was not measured", replay_process_name(profile->replay),
                 weight_names[export->weight]);
    export->state = export->has_several ? (void *)replay_process_name(profile->replay) : NULL;
    flames_each(&profile->model, export->weight, write_stack, export);
}

const struct exporter folded_exporter = {.end_process = end_process};
