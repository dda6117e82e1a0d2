#include "scripts/wrapper/wrapper.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_report_command(const char *word)
{
    static const char *const commands[] = {"report", "events", "diff",  "export",
                                           "pack",   "watch",  "doctor"};

    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(word, commands[i]) == 0)
            return true;
    return false;
}

static noreturn void profile(char **words)
{
    struct wrapped_run run = {.job = membership_detect()};
    struct standby standby = {0};
    pid_t program = 0, *pid = &program;

    run.command = options_parse(words, &run.settings);
    if (run.job.id[0]) {
        ranks_join(&run);
        standby = standby_start(&run);
        pid = standby.program ? standby.program : pid;
    } else {
        membership_name_run(&run.job, NULL, run.id);
        folder_choose(&run);
        folder_check(&run);
    }

    int status = child_run(&run, pid);
    bool reports = ending_note(&run, *pid, status);

    standby_dismiss(&standby);
    if (reports)
        ending_report(&run, status);
    child_end_like(status);
}

int main(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "";

    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0)
        return puts("cuprof " CUPROF_VERSION) < 0;
    if (strcmp(first, "help") == 0) {
        options_print_help();
        return 0;
    }
    if (is_report_command(first)) {
        argv[0] = find_report_tool();
        execv(argv[0], argv);
        fail(EXIT_OWN_FAILURE, "cannot run %s: %s", argv[0], strerror(errno));
    }
    profile(argv + 1 + (strcmp(first, "run") == 0));
}
