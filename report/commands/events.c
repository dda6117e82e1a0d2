/* `cuprof events`: one line per event, in time order. */
#include "report/views/events.h"

#include "report/commands/commands.h"

static const char help[] =
    "Usage: cuprof events [OPTIONS] [TRACE|DIR|PACK...]\n"
    "Prints one line per event. Times are seconds since the process started.\n\n"
    "  -f, --follow             keep printing while the program runs\n" PROCESS_HELP CUT_HELP "\n"
    "Example:\n"
    "  cuprof events | grep uvm\n";

static const struct option options[] = {
    {"follow", no_argument, NULL, 'f'}, PROCESS_OPTIONS, CUT_OPTIONS, LAST_OPTIONS};

static void announce(struct model *model, const struct model **last)
{
    if (*last == model)
        return;
    *last = model;
    printf("# %s, ", run_process_name(model));
    escape_write(stdout, model->header.identity.program, FOR_TERMINAL);
    puts(model->header.identity.options & TRACE_SIMULATED ? ", simulated" : "");
}

static void print(void *last, struct model *model, const struct record *event,
                  const struct block *block)
{
    announce(model, last);
    event_print(stdout, model, event, block);
}

static void finish(struct run *run, struct model *model, const struct model **last)
{
    run_replay(run, model);
    VEC_EACH(note, model->notes) {
        announce(model, last);
        fputs("# ", stdout);
        escape_write(stdout, *note, FOR_TERMINAL);
        putchar('\n');
    }
}

static void follow(struct run *run)
{
    for (bool is_running = true; is_running && fflush(stdout) == 0;) {
        is_running = false;
        VEC_EACH(model, run->models) {
            model_update(*model);
            is_running |= (*model)->state == STATE_RUNNING && !(*model)->damage;
        }
        if (is_running && fflush(stdout) == 0)
            clock_sleep(100 * NS_PER_MS);
    }
}

int command_events(int argc, char **argv)
{
    struct command_line line = {argc, argv, "f", options, help, RUN_OPTIONS_DEFAULT};
    const struct model *last = NULL;
    struct run run = {0};
    bool follows = false;

    while (command_next(&line) != -1)
        follows = true;
    command_find(&line, &run);
    VEC_EACH(source, run.sources.list) {
        struct model *model = run_open(&run, source, &line.run);

        if (!model)
            continue;
        model->observer = print;
        model->observer_context = &last;
        VEC_PUSH(&run.sources.arena, run.models, model);
        if (!follows)
            finish(&run, model, &last);
    }
    if (follows) {
        follow(&run);
        VEC_EACH(model, run.models)
            finish(&run, *model, &last);
    }
    run_check_any(&run, &line.run);
    return run_close(&run, 0);
}
