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

static void announce(struct profile *profile, const struct profile **last)
{
    if (*last == profile)
        return;
    *last = profile;
    printf("# %s, ", replay_process_name(profile->replay));
    escape_write(stdout, profile->replay->header.identity.program, FOR_TERMINAL);
    puts(profile->replay->header.identity.options & TRACE_SIMULATED ? ", simulated" : "");
}

static void print(void *last, struct profile *profile, const struct record *event,
                  const struct allocation *allocation)
{
    announce(profile, last);
    event_print(stdout, profile, event, allocation);
}

static void finish(struct run *run, struct profile *profile, const struct profile **last)
{
    run_replay(run, profile);
    VEC_EACH(note, profile->verdict.notes) {
        announce(profile, last);
        fputs("# ", stdout);
        escape_write(stdout, *note, FOR_TERMINAL);
        putchar('\n');
    }
}

static void follow(struct run *run)
{
    for (bool is_running = true; is_running && fflush(stdout) == 0;) {
        is_running = false;
        VEC_EACH(profile, run->profiles) {
            profile_update(*profile);
            is_running |= (*profile)->replay->state == STATE_RUNNING && !(*profile)->replay->damage;
        }
        if (is_running && fflush(stdout) == 0)
            clock_sleep(100 * NS_PER_MS);
    }
}

int command_events(int argc, char **argv)
{
    struct command_line line = {argc, argv, "f", options, help, RUN_OPTIONS_DEFAULT};
    const struct profile *last = NULL;
    struct run run = {0};
    bool follows = false;

    while (command_next(&line) != -1)
        follows = true;
    command_find(&line, &run);
    VEC_EACH(source, run.sources.list) {
        struct profile *profile = run_open(&run, source, &line.run);

        if (!profile)
            continue;
        profile->observer = print;
        profile->observer_context = &last;
        VEC_PUSH(&run.sources.arena, run.profiles, profile);
        if (!follows)
            finish(&run, profile, &last);
    }
    if (follows) {
        follow(&run);
        VEC_EACH(profile, run.profiles)
            finish(&run, *profile, &last);
    }
    run_check_any(&run, &line.run);
    return run_close(&run, 0);
}
