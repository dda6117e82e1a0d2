/*
 * The libFuzzer target: runs one of the report tool's commands on the input, in the current folder.
 * Besides a crash, a leak or a hang, a raw control character in the output counts as a failure.
 */
#include "tests/fuzz/input.h"

#include "report/commands/commands.h"
#include "report/symbols/binary.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 16 };

static const struct command {
    int (*run)(int argc, char **argv);
    const char *line;
} commands[] = {
    {command_report, "report in"},
    {command_report, "report --stacks --top all --fail-on any in"},
    {command_report, "report -f json in"},
    {command_report, "report -f html in"},
    {command_report, "report -f csv --section sites in"},
    {command_report, "report --from 4ms --to 12ms in"},
    {command_report, "report -f json --range relax in"},
    {command_report, "report --each in other.cuprof"},
    {command_report, "report -f html in other.cuprof"},
    {command_report, "report -f json in other.cuprof"},
    {command_report, "report --suppress known.txt in"},
    {command_events, "events in"},
    {command_export, "export -f perfetto in"},
    {command_export, "export -f folded --weight gpu-time in"},
    {command_export, "export -f sqlite -o out in"},
    {command_diff, "diff --fail-if peak_bytes>+5%,kernel_ns<-1% other.cuprof in"},
    {command_diff, "diff -f json in other.cuprof"},
    {command_pack, "pack -o out in"},
    {command_watch, "watch --once in"},
};

static void run(const struct command *command)
{
    char *line = strdup(command->line), *rest = line, *words[MAX_WORDS] = {0};
    int count = 0;

    while (rest)
        words[count++] = strsep(&rest, " ");
    optind = 0;
    command->run(count, words);
    free(line);
}

static void check_output(void)
{
    rewind(stdout);
    for (int c, last = 0; (c = getc_unlocked(stdout)) != EOF; last = c)
        if ((last == '\r' && c != '\n') || (c < ' ' && c != '\n' && c != '\r') || c == 0x7f)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    if (size < INPUT_BODY)
        return 0;
    /* Some file systems flush a file that is overwritten, but not one that is made anew. */
    remove("in");
    remove("stdout");
    if (!freopen("stdout", "w+", stdout))
        abort();
    input_write(input, size, "in");

    const struct command *command = &commands[input[INPUT_COMMAND] % COUNT_OF(commands)];

    run(command);
    if (command->run == command_pack && rename("out", "in") == 0)
        run(&commands[0]);
    remove("out");
    binaries_close();
    check_output();
    return 0;
}
