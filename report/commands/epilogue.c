/* What the wrapper or a preloaded process asks for at the end of a run. */
#include "common/settings/units.h"
#include "common/trace/folder.h"
#include "report/commands/commands.h"
#include "report/runs/summaries.h"

#include <stdlib.h>

#define RANK_PATIENCE_NS (3 * NS_PER_S)

/* A rank that has no trace yet, or no header in it, may only be late in starting. */
static bool any_rank_is_due(const char *path, const char *id)
{
    struct sources sources = {0};
    bool any = false;

    sources_add_quietly(&sources, path, id);
    VEC_EACH(source, sources.list)
        any |= !source->header || sources.list.count < source->header->identity.ranks ||
               trace_is_alive(source->header);
    arena_free(&sources.arena);
    return any;
}

/* The lowest rank that has used CUDA reports for a preloaded job. Returns whether that is ours. */
static bool await_ranks(const char *path, const char *id, const char *own_rank)
{
    uint64_t deadline = clock_now() + RANK_PATIENCE_NS, rank = 0;

    units_parse_count(own_rank, &rank);
    while (!trace_folder_has_lower_rank(path, id, (int)rank)) {
        if (clock_now() > deadline || !any_rank_is_due(path, id))
            return !trace_folder_has_lower_rank(path, id, (int)rank);
        clock_sleep(50 * NS_PER_MS);
    }
    return false;
}

/* So that a shell reads it back as this one word, and cuprof as no option. */
static void write_shell_word(FILE *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/+:,@%";
    char *shown = escape_copy(word, FOR_TERMINAL);
    bool is_printable = strcmp(shown, word) == 0;

    free(shown);
    fputs(word[0] == '-' ? "./" : "", out);
    if (!word[strspn(word, plain)]) {
        fputs(word, out);
        return;
    }
    fputs(is_printable ? "'" : "$'", out);
    for (const char *c = word; *c; c++) {
        if (!is_printable && !strchr(plain, *c))
            fprintf(out, "\\%03o", (unsigned char)*c);
        else if (*c == '\'')
            fputs("'\\''", out);
        else
            fputc(*c, out);
    }
    fputc('\'', out);
}

static void print_hint(const char *path, const char *id)
{
    char *here = getcwd(NULL, 0);
    size_t length = here ? strlen(here) : 0;
    bool is_below = length > 1 && strncmp(path, here, length) == 0 && path[length] == '/';
    struct sources all = {0};

    sources_add_quietly(&all, path, NULL);
    fputs("\nMore: cuprof report --stacks ", stderr);
    if (all.mixed_folder) {
        fputs("--run ", stderr);
        write_shell_word(stderr, id);
        fputc(' ', stderr);
    }
    write_shell_word(stderr, is_below ? path + length + 1 : path);
    fputc('\n', stderr);
    arena_free(&all.arena);
    free(here);
}

/* Arguments: a folder or a trace, the run's id and, from a preloaded job, the caller's rank. */
int command_epilogue(int argc, char **argv)
{
    static char buffer[1 << 16];
    struct run_options options = RUN_OPTIONS_DEFAULT;
    struct run run = {0};

    if (argc < 3)
        usage_error("epilogue is for cuprof's own use; see cuprof report --help");
    if (argc > 3 && !await_ranks(argv[1], argv[2], argv[3]))
        return 0;
    sources_add_quietly(&run.sources, argv[1], argv[2]);
    if (run.sources.list.count && run_read(&run, &options)) {
        /* In few writes, so that other ranks' output does not land in the middle of a line. */
        setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
        fputc('\n', stderr);
        report_print_final(&run);
        print_hint(argv[1], argv[2]);
        fflush(stderr);
    }
    return run_close(&run, 0);
}

/* At the end of a rank. It says nothing, since the report does without a summary that is missing.
 */
int command_summary(int argc, char **argv)
{
    struct run run = {0};

    if (argc != 2)
        usage_error("summary is for cuprof's own use; see cuprof report --help");
    if (!freopen("/dev/null", "w", stderr))
        return EXIT_BAD_INPUT;
    sources_add_quietly(&run.sources, argv[1], NULL);
    summaries_save_share(&run, &RUN_OPTIONS_DEFAULT);
    return run_close(&run, 0);
}
