/* The command line of a run, and the help text. */
#include "scripts/wrapper/wrapper.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct setting *find_long(const char *name, size_t length)
{
    for (const struct setting *setting = setting_table; setting->option; setting++)
        if (strlen(setting->option) == length && strncmp(setting->option, name, length) == 0)
            return setting;
    return NULL;
}

static const struct setting *find_short(char letter)
{
    for (const struct setting *setting = setting_table; setting->option; setting++)
        if (setting->letter && setting->letter == letter)
            return setting;
    return NULL;
}

static char **apply(const struct setting *setting, const char *value, char **rest,
                    struct settings *settings)
{
    if (!value)
        value = setting->argument ? *rest++ : "1";
    if (!value)
        fail(EXIT_OWN_FAILURE, "--%s needs %s", setting->option, setting->expected);
    if (!setting->parse(settings, value))
        fail(EXIT_OWN_FAILURE, "--%s %s: expected %s", setting->option, value, setting->expected);

    const char *earlier = setting->is_list ? getenv(setting->variable) : NULL;
    char *joined = earlier ? text_of("%s\n%s", earlier, value) : NULL;

    set_variable(setting->variable, joined ? joined : value);
    free(joined);
    return rest;
}

static char **parse_long(const char *word, char **rest, struct settings *settings)
{
    const char *name = word + 2, *equals = strchr(name, '=');

    if (strcmp(name, "no-pool") == 0)
        return apply(find_long("pool", strlen("pool")), "none", rest, settings);

    const struct setting *setting = find_long(name, strcspn(name, "="));

    if (!setting)
        fail(EXIT_OWN_FAILURE, "unknown option %s; see cuprof --help", word);
    return apply(setting, equals ? equals + 1 : NULL, rest, settings);
}

static char **parse_short(const char *word, char **rest, struct settings *settings)
{
    for (const char *letter = word + 1; *letter; letter++) {
        const struct setting *setting = find_short(*letter);

        if (!setting)
            fail(EXIT_OWN_FAILURE, "unknown option -%c; see cuprof --help", *letter);
        if (setting->argument)
            return apply(setting, letter[1] ? letter + 1 + (letter[1] == '=') : NULL, rest,
                         settings);
        apply(setting, NULL, rest, settings);
    }
    return rest;
}

char **options_parse(char **words, struct settings *settings)
{
    char problem[512];

    *settings = settings_defaults();
    while (*words && (*words)[0] == '-' && (*words)[1]) {
        const char *word = *words++;

        if (strcmp(word, "--") == 0)
            break;
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            options_print_help();
            exit(0);
        }
        words =
            word[1] == '-' ? parse_long(word, words, settings) : parse_short(word, words, settings);
    }
    if (!settings_read_environment(settings, problem, sizeof problem))
        fail(EXIT_OWN_FAILURE, "%s", problem);
    if (!*words)
        fail(EXIT_OWN_FAILURE, "no program to run; see cuprof --help");
    return words;
}

void options_print_help(void)
{
    puts(
        "cuprof profiles an unmodified CUDA program and says which line to change.\n\n"
        "Usage:\n"
        "  cuprof [OPTIONS] PROGRAM [ARGS...]         run it, then print the report\n"
        "  cuprof run [OPTIONS] -- PROGRAM [ARGS...]  the same, for a program named like a "
        "command\n"
        "  cuprof report [TRACE|DIR...]               summaries; by default of the newest run "
        "here\n"
        "  cuprof events [TRACE]                      one line per event\n"
        "  cuprof diff BEFORE AFTER                   compare two runs; a gate for CI\n"
        "  cuprof export --format F [-o FILE] RUN     perfetto, folded or sqlite\n"
        "  cuprof pack [-o FILE] [RUN]                one compressed file, with symbols\n"
        "  cuprof watch [TRACE|DIR]                   follow a running program\n"
        "  cuprof doctor                              what works here, and how to mend the rest\n\n"
        "Each command has its own --help.\n\n"
        "Options of a run (--pool-limit is also CUPROF_POOL_LIMIT, and so on):");
    for (const struct setting *setting = setting_table; setting->option; setting++) {
        char *usage = text_of("%c%c%c --%s %s", setting->letter ? '-' : ' ',
                              setting->letter ? setting->letter : ' ', setting->letter ? ',' : ' ',
                              setting->option, setting->argument ? setting->argument : "");

        printf("  %-27s %s\n", usage, setting->help);
        free(usage);
    }
    puts("\nExamples:\n"
         "  cuprof ./solver input.dat\n"
         "  cuprof --deep python train.py              also find repeated copies and late frees\n"
         "  cuprof --level 3 ./solver                  why the hot kernels are slow\n"
         "  cuprof --delay 30s --duration 5s ./solver  record one part\n"
         "  mpirun -n 64 cuprof ./solver               one report for the job\n"
         "  cuprof diff --fail-if 'peak_bytes>+5%' main-run branch-run");
}
