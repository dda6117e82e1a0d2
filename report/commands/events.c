/* `cuprof events`: one line per event, in time order. */
#include "report/views/events.h"

#include "report/commands/commands.h"
#include "report/commands/follow.h"

static const char help[] =
    "Usage: cuprof events [OPTIONS] [TRACE|DIR|PACK...]\n"
    "Prints one line per event. Times are seconds since the process started.\n\n"
    "  -f, --follow             keep printing while the program runs\n" PROCESS_HELP CUT_HELP
        MINE_HELP "\n"
    "Example:\n"
    "  cuprof events | grep uvm\n";

static const struct option options[] = {
    {"follow", no_argument, NULL, 'f'}, PROCESS_OPTIONS, CUT_OPTIONS, MINE_OPTION, LAST_OPTIONS};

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

static void follow(struct run *run, const struct command_line *line, const struct profile **last)
{
    struct follower follower = {run, &line->run, print, last};
    char *newest = optind < line->argc ? NULL : sources_newest_run(&run->sources.arena);

    /* The follower waits for a header to appear, but a file that has a bad one is an error. */
    VEC_EACH(source, run->sources.list) {
        struct profile *profile = source->header ? NULL : run_open(run, source, &line->run);

        if (profile)
            profile_free(profile);
    }
    while (follow_update(&follower, newest ? &newest : line->argv + optind,
                         newest ? 1 : (size_t)(line->argc - optind)) &&
           fflush(stdout) == 0)
        clock_sleep(100 * NS_PER_MS);
    VEC_EACH(profile, run->profiles)
        finish(run, *profile, last);
}

static void print_each(struct run *run, const struct command_line *line,
                       const struct profile **last)
{
    VEC_EACH(source, run->sources.list) {
        struct profile *profile = run_open(run, source, &line->run);

        if (!profile)
            continue;
        profile->observer = print;
        profile->observer_context = last;
        finish(run, profile, last);
        run_release(run, profile, &line->run);
        *last = NULL;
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
    if (command_find(&line, &run))
        (follows ? follow : print_each)(&run, &line, &last);
    run_check_any(&run, &line.run);
    return run_close(&run, 0);
}
