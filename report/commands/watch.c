/* `cuprof watch`: follows a running program from its trace, in the manner of top. */
#include "common/settings/units.h"
#include "report/commands/commands.h"
#include "report/commands/follow.h"
#include "report/views/live.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>

enum { OPTION_ONCE = OPTION_FIRST_FREE, PLAIN_ROWS = 30, NARROWEST = 20, WIDEST = 160 };

static const char help[] =
    "Usage: cuprof watch [OPTIONS] [TRACE|DIR]\n"
    "Follows a running program; by default the newest run here. Press q to leave.\n\n"
    "  -n, --interval TIME      between screens (default 1s)\n"
    "      --once               print one screen and leave\n" PROCESS_HELP MINE_HELP "\n"
    "Example:\n"
    "  cuprof -q -o run ./solver &  cuprof watch run\n";

static const struct option options[] = {{"interval", required_argument, NULL, 'n'},
                                        {"once", no_argument, NULL, OPTION_ONCE},
                                        PROCESS_OPTIONS,
                                        MINE_OPTION,
                                        LAST_OPTIONS};

struct watcher {
    struct run run;
    struct run_options wanted;
    struct follower follower;
    struct live_totals totals;
    struct live_history history;
    char *path;
    uint64_t interval_ns;
    bool is_terminal, has_keyboard;
    struct termios saved;
    sigset_t waiting_mask;
};

static volatile sig_atomic_t last_signal;

static void on_signal(int number)
{
    if (!last_signal || last_signal == SIGWINCH)
        last_signal = number;
}

static void take_terminal(struct watcher *watch)
{
    if (!watch->is_terminal)
        return;
    watch->has_keyboard =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &watch->saved) == 0;
    if (watch->has_keyboard) {
        struct termios raw = watch->saved;

        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    /* The alternate screen, no cursor, no wrapping. */
    fputs("\033[?1049h\033[?25l\033[?7l", stdout);
}

static void give_terminal_back(const struct watcher *watch)
{
    if (watch->is_terminal)
        fputs("\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
    if (watch->has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &watch->saved);
}

static void add_process(void *totals, const struct profile *profile)
{
    live_add(totals, profile);
}

/* Returns whether to go on: more may come, or nothing has started yet. */
static bool update(struct watcher *watch)
{
    live_clear(&watch->totals);

    bool goes_on = follow_update(&watch->follower, &watch->path, 1);

    live_finish(&watch->totals);
    return goes_on || !watch->run.profiles.count;
}

static void draw(struct watcher *watch, bool in_place)
{
    struct view view = view_for(stdout);
    struct winsize size = {PLAIN_ROWS, 0};

    if (watch->is_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
        view.width = smaller(larger(size.ws_col, NARROWEST), WIDEST);
    fputs(in_place ? "\033[H\033[2J" : "", stdout);
    if (watch->run.profiles.count) {
        live_draw(&view, &watch->totals, &watch->history, size.ws_row ? size.ws_row : PLAIN_ROWS);
    } else {
        fputs("cuprof watch  waiting for a trace in ", stdout);
        escape_write(stdout, watch->path, FOR_TERMINAL);
    }
    fputs(in_place ? "" : "\n", stdout);
    fflush(stdout);
}

/* Returns false when the user has asked to leave. */
static bool pause_for_input(struct watcher *watch)
{
    struct pollfd keyboard = {watch->has_keyboard ? STDIN_FILENO : -1, POLLIN, 0};
    struct timespec interval = clock_timespec(watch->interval_ns);
    char key = 0;

    if (ppoll(&keyboard, 1, &interval, &watch->waiting_mask) > 0 &&
        read(STDIN_FILENO, &key, 1) <= 0)
        key = 'q';
    if (last_signal == SIGTSTP) {
        give_terminal_back(watch);
        raise(SIGSTOP);
        take_terminal(watch);
    }
    if (last_signal == SIGTSTP || last_signal == SIGWINCH)
        last_signal = 0;
    return key != 'q' && key != 'Q' && !last_signal && !ferror(stdout);
}

static void follow(struct watcher *watch)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t handled;

    sigemptyset(&handled);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        sigaddset(&handled, signals[i]);
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    }
    sigprocmask(SIG_BLOCK, &handled, &watch->waiting_mask);
    take_terminal(watch);
    do
        draw(watch, watch->is_terminal);
    while (pause_for_input(watch) && update(watch));
    give_terminal_back(watch);
}

int command_watch(int argc, char **argv)
{
    struct command_line line = {argc, argv, "n:", options, help, RUN_OPTIONS_DEFAULT};
    struct watcher watch = {.interval_ns = NS_PER_S, .is_terminal = isatty(STDOUT_FILENO)};
    struct run *run = &watch.run;
    bool is_once = false;

    for (int option; (option = command_next(&line)) != -1;) {
        is_once |= option == OPTION_ONCE;
        if (option == 'n' &&
            (!units_parse_time(optarg, &watch.interval_ns) || watch.interval_ns < 10 * NS_PER_MS))
            usage_error("--interval %s: expected a time of at least 10ms", optarg);
    }
    if (argc - optind > 1)
        usage_error("watch follows one trace or folder");
    watch.wanted = line.run;
    watch.follower = (struct follower){run, &watch.wanted, .visit = add_process,
                                       .visit_context = &watch.totals, .looks_once = is_once};
    watch.path = optind < argc ? argv[optind] : sources_newest_run(&run->sources.arena);

    bool goes_on = watch.path && update(&watch);

    /* The folder appears at the program's first CUDA call, and on a terminal we can wait for it. */
    if (!run->profiles.count &&
        !(watch.path && watch.is_terminal && !is_once && sources_may_appear(watch.path))) {
        if (command_find(&line, run))
            run_read(run, &line.run);
    } else {
        if (goes_on && !is_once)
            follow(&watch);
        /* The screen that stays behind gives the rates of the whole run. */
        live_forget(&watch.history);
        watch.history = (struct live_history){0};
        if (run->profiles.count)
            draw(&watch, false);
    }
    live_forget(&watch.history);
    live_clear(&watch.totals);
    follow_end(&watch.follower);
    return run_close(run, 0);
}
