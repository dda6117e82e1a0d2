#include "scripts/wrapper/wrapper.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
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

/* The shim makes the folder at the first CUDA call, so this asks its nearest existing ancestor. */
static void check_writable(const char *folder)
{
    char *path = text_of("%s", folder), *slash;
    struct stat status;
    int error = 0;

    while (stat(path[0] ? path : "/", &status) != 0 && !error) {
        slash = strrchr(path, '/');
        if (errno != ENOENT || !slash)
            error = errno;
        else
            *slash = '\0';
    }
    if (!error && !S_ISDIR(status.st_mode))
        error = ENOTDIR;

    /* access() says yes to root in /proc, and on a read-only export, so this really tries. */
    char *probe = text_of("%s/.cuprof-XXXXXX", path);
    int fd = error ? -1 : mkstemp(probe);

    if (fd < 0)
        fail(EXIT_OWN_FAILURE, "cannot write traces in %s: %s; choose another folder with -o",
             folder, strerror(error ? error : errno));
    unlink(probe);
    close(fd);
    free(probe);
    free(path);
}

static void choose_folder(struct wrapped_run *run)
{
    const char *output = run->settings.output;
    char name[160], *here = getcwd(NULL, 0);

    if (!output) {
        membership_name_folder(&run->job, run->id, run->command[0], name, sizeof name);
        output = name;
    }
    if (output[0] != '/' && !here)
        fail(EXIT_OWN_FAILURE, "cannot find the current folder: %s", strerror(errno));
    run->folder = output[0] == '/' ? text_of("%s", output) : text_of("%s/%s", here, output);
    free(here);
    check_writable(run->folder);
}

/* In a process of its own, so that nothing in the report can change the exit status. */
static void print_report(const struct wrapped_run *run)
{
    char *tool = find_report_tool();
    pid_t pid = fork();

    if (pid == 0) {
        sigset_t interrupt;

        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
        execl(tool, tool, "epilogue", run->folder, run->id, (char *)NULL);
        fail(EXIT_OWN_FAILURE, "cannot run %s: %s", tool, strerror(errno));
    }
    while (pid > 0 && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(tool);
}

static noreturn void profile(char **words)
{
    struct wrapped_run run = {.job = membership_detect()};
    bool is_job = run.job.id[0];
    pid_t pid;

    run.command = options_parse(words, &run.settings);
    membership_name_run(&run.job, run.id);
    choose_folder(&run);
    is_job &= !run.settings.quiet;
    if (is_job)
        ranks_join(&run);

    int status = child_run(&run, &pid);
    bool has_traces = traces_note_ending(&run, pid, status);
    bool reports = is_job ? ranks_leave(&run, status != 0) : !run.settings.quiet;

    if (reports && (has_traces || traces_note_ending(&run, 0, 0)))
        print_report(&run);
    else if (reports && status == 0 && isatty(STDERR_FILENO))
        fputs("cuprof: the program made no CUDA call, so there is no report\n", stderr);
    if (is_job && reports && !run.settings.output)
        rmdir(run.folder);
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
