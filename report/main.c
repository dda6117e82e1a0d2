/* cuprof-report: everything that reads traces. The `cuprof` wrapper hands its commands on to here.
 */
#include "report/commands/commands.h"

#include <errno.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"report", command_report},   {"events", command_events},     {"diff", command_diff},
    {"export", command_export},   {"pack", command_pack},         {"watch", command_watch},
    {"doctor", command_doctor},   {"epilogue", command_epilogue}, {"digest", command_digest},
    {"summary", command_summary},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) != 0)
            continue;

        int status = commands[i].run(argc - 1, argv + 1);

        binaries_close();

        bool is_written = fflush(stdout) == 0 && !ferror(stdout);

        mine_tell_unmatched();
        if (is_written)
            return status;
        complain("cannot write the output: %s", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    usage_error("this program is part of cuprof; see cuprof --help");
}
