#include "common/settings/units.h"
#include "report/commands/commands.h"
#include "report/util/pasted.h"

#include <stdlib.h>

void usage_error(const char *format, ...)
{
    struct arena arena = {0};
    va_list arguments;

    va_start(arguments, format);
    complain("%s", arena_vformat(&arena, format, arguments));
    va_end(arguments);
    _exit(EXIT_BAD_INPUT);
}

static int64_t parse_id(const char *option)
{
    uint64_t value;

    if (!units_parse_count(optarg, &value))
        usage_error("%s %s: expected a whole number", option, optarg);
    return (int64_t)value;
}

static uint64_t parse_time(const char *option)
{
    uint64_t ns;

    if (!units_parse_time(optarg, &ns))
        usage_error("%s %s: expected a time such as 200ms or 2s", option, optarg);
    return ns;
}

static void take_mine(void)
{
    if (!mine_ask_for(optarg))
        usage_error("--mine needs a package, a folder or a library");
}

static bool take_shared(struct run_options *run, int option)
{
    if (option == OPTION_RANK)
        run->rank = parse_id("--rank");
    else if (option == OPTION_PID)
        run->pid = parse_id("--pid");
    else if (option == OPTION_FROM)
        run->cut.from = parse_time("--from");
    else if (option == OPTION_TO)
        run->cut.to = larger(1, parse_time("--to"));
    else if (option == OPTION_RANGE)
        run->cut.range = optarg;
    else if (option == OPTION_STEPS)
        run->cut.is_steps = true;
    else if (option == OPTION_RUN)
        run->id = optarg;
    else if (option == OPTION_MINE)
        take_mine();
    else
        return false;
    if (run->cut.to && run->cut.to <= run->cut.from)
        usage_error("--to must be later than --from");
    return true;
}

/* Names of files, runs and ranges are taken as they are. Any other value is in cuprof's words. */
static void make_value_plain(const struct option *options, int option)
{
    static const char *const verbatim[] = {"output", "suppress", "run", "range", NULL};
    static struct arena values;

    while (options->name && options->val != option)
        options++;
    if (optarg && options->name && units_parse_word(options->name, verbatim) < 0)
        optarg = pasted_as_typed(&values, optarg);
}

int command_next(struct command_line *line)
{
    char letters[16];
    int option;

    snprintf(letters, sizeof letters, ":h%s", line->letters);
    do {
        option = getopt_long(line->argc, line->argv, letters, line->options, NULL);
        make_value_plain(line->options, option);
    } while (take_shared(&line->run, option));
    if (option == 'h') {
        fputs(line->help, stdout);
        _exit(fflush(stdout) ? EXIT_BAD_INPUT : 0);
    }
    if (option == ':')
        usage_error("%s needs a value; see cuprof %s --help", line->argv[optind - 1],
                    line->argv[0]);
    if (option == '?' && optopt > 0 && optopt < OPTION_RANK)
        usage_error("bad option -%c; see cuprof %s --help", optopt, line->argv[0]);
    if (option == '?')
        usage_error("bad option %s; see cuprof %s --help", line->argv[optind - 1], line->argv[0]);
    return option;
}

size_t command_parse_top(const char *text)
{
    static const char *const all[] = {"all", NULL};
    uint64_t rows = 0;

    if (units_parse_word(text, all) < 0 && !units_parse_count(text, &rows))
        usage_error("--top %s: expected a number, or all", text);
    return rows ? rows : SIZE_MAX;
}

int command_parse_word(const char *option, const char *text, const char *const *words)
{
    int found = units_parse_word(text, words);
    struct arena arena = {0};
    const char *choices = words[0];

    if (found >= 0)
        return found;
    for (size_t i = 1; words[i]; i++)
        choices = arena_format(&arena, "%s%s%s", choices, words[i + 1] ? ", " : " or ", words[i]);
    usage_error("%s %s: expected %s", option, text, choices);
}

bool command_find(const struct command_line *line, struct run *run)
{
    return run_find(run, line->argv + optind, (size_t)(line->argc - optind), &line->run);
}
