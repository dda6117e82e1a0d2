/* `cuprof pack`: one compressed file that needs neither CUDA nor the program's binaries. */
#include "report/input/pack.h"

#include "common/trace/codec.h"
#include "report/code/functions.h"
#include "report/commands/commands.h"
#include "report/util/output.h"
#include "report/views/excerpts.h"

#include <errno.h>
#include <stdlib.h>

enum { OPTION_SOURCE = OPTION_FIRST_FREE };

static const char help[] =
    "Usage: cuprof pack [OPTIONS] [TRACE|DIR...]\n"
    "Writes one compressed file, with source lines resolved, that every command reads anywhere.\n\n"
    "  -o, --output FILE        default: the run's name with " PACK_SUFFIX "\n"
    "      --source             also pack the source around each of your lines\n" RUN_HELP MINE_HELP
    "\n"
    "Example:\n"
    "  cuprof pack -o run" PACK_SUFFIX " && scp run" PACK_SUFFIX " laptop:\n";

static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                        {"source", no_argument, NULL, OPTION_SOURCE},
                                        RUN_OPTION,
                                        MINE_OPTION,
                                        LAST_OPTIONS};

struct copy {
    FILE *out;
    struct profile *profile;
    bool has_source;
    uint64_t size, last_string, last_source_line;
    struct map strings, excerpts, source_lines;
};

static void append(struct copy *copy, const struct record *record)
{
    uint8_t wire[CODEC_MAX_RECORD];
    size_t size = codec_encode(record, wire);

    copy->size += size;
    fwrite_unlocked(wire, 1, size, copy->out);
}

static uint64_t string_id(struct copy *copy, const char *words)
{
    void **slot =
        words ? map_text_slot(&copy->strings, &copy->profile->replay->arena, words) : NULL;

    if (slot && !*slot) {
        *slot = (void *)(uintptr_t)++copy->last_string;
        append(copy, &(struct record){RECORD_STRING, (uint32_t)strnlen(words, TRACE_MAX_DATA),
                                      words, .id = copy->last_string});
    }
    return slot ? (uintptr_t)*slot : 0;
}

static void append_symbols(struct copy *copy, struct raw_frame raw)
{
    struct profile *profile = copy->profile;

    if (raw.module <= FRAME_MODULE_BASE ||
        map_find(&profile->replay->catalog.symbols, &raw, sizeof raw))
        return;

    const struct symbols *symbols = stacks_symbols(&profile->replay->lines.resolver, raw);

    VEC_EACH(symbol, symbols->frames) {
        uint64_t function = string_id(copy, symbol->function), file = string_id(copy, symbol->file);

        append(copy, &(struct record){RECORD_SYMBOL, .symbol = {.module = raw.module,
                                                                .offset = raw.offset,
                                                                .function = function,
                                                                .file = file,
                                                                .line = symbol->line,
                                                                .is_inlined = symbol->is_inlined}});
    }
}

/* Whether this place is new to `seen`. */
static bool is_first(struct copy *copy, struct map *seen, const char *file, uint64_t line)
{
    const uint64_t key[] = {XXH3_64bits(file, strlen(file)), line};
    void **slot = map_slot(seen, &copy->profile->replay->arena, key, sizeof key);
    bool is_new = !*slot;

    *slot = copy;
    return is_new;
}

static void append_excerpt(struct copy *copy, const struct frame *frame)
{
    struct arena arena = {0};
    struct excerpt excerpt = excerpt_of(&arena, copy->profile->replay, frame);

    if (excerpt.is_outdated && is_first(copy, &copy->excerpts, frame->file, 0))
        complain("%s is newer than the code that ran, so its lines are not packed", frame->file);
    for (size_t i = 0; i < excerpt.lines.count; i++) {
        const char *text = excerpt.lines.at[i];

        if (is_first(copy, &copy->source_lines, frame->file, excerpt.first + i)) {
            uint64_t file = string_id(copy, frame->file);

            append(copy, &(struct record){
                             RECORD_SOURCE_LINE, (uint32_t)strlen(text), text,
                             .source_line = {++copy->last_source_line, file, excerpt.first + i}});
        }
    }
    arena_free(&arena);
}

static void append_excerpts(struct copy *copy, struct frames frames)
{
    FRAMES_EACH(frame, frames)
        if (frame->file && frame->line && frame_is_users(frame) &&
            is_first(copy, &copy->excerpts, frame->file, frame->line))
            append_excerpt(copy, frame);
}

/* With no samples, a finding may name a kernel's first line, or one that uses local memory. */
static void append_kernel_source(struct copy *copy, struct inlined_calls *inlined,
                                 const struct gpu_function *function)
{
    for (uint32_t i = 0; i == 0 || i < function->count; i++)
        if (i == 0 || function->instructions[i].space == SPACE_LOCAL)
            append_excerpts(copy, inlined_frames_at(inlined, &copy->profile->replay->lines.resolver,
                                                    function->record->line_table,
                                                    (uint64_t)i * SASS_SIZE));
}

/* Which lines a report will name depends on its cut, so all of the user's are taken. */
static void append_source(struct copy *copy)
{
    struct replay *replay = copy->profile->replay;
    struct inlined_calls inlined = {0};

    for (uint64_t id = 1; id <= replay->catalog.stacks.count; id++)
        append_excerpts(copy, replay_stack(replay, id)->frames);
    VEC_EACH(definition, replay->catalog.by_type[RECORD_INSTRUCTION])
        append_excerpts(copy, inlined_frames(&inlined, &replay->lines.resolver,
                                             &(*definition)->record.instruction));
    for (uint64_t id = 1; id <= replay->catalog.by_type[RECORD_CODE].count; id++)
        append_kernel_source(copy, &inlined, gpu_function_get(&replay->catalog, id));
    if (!copy->last_source_line)
        complain("%s: no source file is at hand, so none is packed", replay_process_name(replay));
}

/* Records are copied up to any damage, and the symbols follow them. */
static void copy_records(struct copy *copy)
{
    struct profile *profile = copy->profile;
    struct trace_reader *reader = profile->replay->reader;
    struct record record;
    enum read_status status;

    while ((status = trace_reader_next(reader, &record)) == READ_RECORD &&
           record.size <= TRACE_MAX_DATA && !catalog_add(&profile->replay->catalog, &record))
        if (record.type != RECORD_SOURCE_LINE)
            append(copy, &record);
    if (status != READ_END)
        profile->replay->damage = "a record fails its check";
    copy->last_string = profile->replay->catalog.by_type[RECORD_STRING].count;
    VEC_EACH(frame, profile->replay->catalog.frames)
        append_symbols(copy, *frame);
    if (copy->has_source)
        append_source(copy);
    VEC_EACH(warning, profile->replay->lines.resolver.warnings) {
        complain("%s", *warning);
        append(copy, &(struct record){RECORD_NOTE, .note = {.kind = NOTE_OTHER,
                                                            .text = string_id(copy, *warning)}});
    }
}

static const char *pack_one(FILE *pack, struct profile *profile, bool has_source)
{
    struct copy copy = {pack_scratch_file(), profile, has_source};
    struct trace_header header = profile->replay->header;

    if (!copy.out)
        return strerror(errno);
    fseeko(copy.out, TRACE_HEADER_SIZE, SEEK_SET);
    copy_records(&copy);
    /* A trace that was cut stays marked so, by claiming a byte more than it has. */
    header.progress.head = header.progress.tail =
        copy.size + (profile->replay->damage || trace_reader_is_cut(profile->replay->reader));
    header.progress.log_offset = TRACE_HEADER_SIZE;
    fseeko(copy.out, 0, SEEK_SET);
    fwrite(&header, sizeof header, 1, copy.out);

    const char *problem = fflush(copy.out) != 0 || ferror(copy.out)
                              ? "no room in TMPDIR"
                              : pack_append(pack, copy.out, header.identity.started_unix_ns);

    fclose(copy.out);
    return problem;
}

static bool pack_run(FILE *pack, struct run *run, bool has_source)
{
    const char *problem = pack_begin(pack, 0);
    uint32_t members = 0;

    for (size_t i = 0; !problem && i < run->sources.list.count; i++) {
        struct profile *profile = run_open(run, &run->sources.list.at[i], &RUN_OPTIONS_DEFAULT);

        if (!profile)
            continue;
        if (run->sources.has_chosen_trace)
            profile->replay->header.progress.run_traces = 0;
        problem = pack_one(pack, profile, has_source);
        members++;
        if (profile->replay->damage) {
            complain("%s: damaged trace; only what comes before the damage is packed",
                     profile->replay->path);
            run->sources.had_errors = true;
        }
        profile_free(profile);
    }

    bool is_short = run->sources.empty_files.count || members < run->sources.list.count;

    if (!problem && is_short)
        problem = pack_append_empty(pack);
    if (!problem)
        problem =
            fseeko(pack, 0, SEEK_SET) == 0 ? pack_begin(pack, members + is_short) : strerror(errno);
    if (problem)
        complain("cannot write the pack: %s", problem);
    return !problem && members;
}

static const char *default_name(struct run *run, const char *named)
{
    const char *path = run->sources.list.at[0].path;
    char *full = realpath(named ? named : path, NULL);
    char *name = arena_format(&run->sources.arena, "%s", full ? full : path),
         *slash = strrchr(name, '/');

    free(full);
    if (!named && slash)
        *slash = '\0';
    slash = strrchr(name, '/');
    name = slash ? slash + 1 : name;
    if (strstr(name, TRACE_SUFFIX))
        *strstr(name, TRACE_SUFFIX) = '\0';
    return arena_format(&run->sources.arena, "%s" PACK_SUFFIX, *name ? name : "run");
}

int command_pack(int argc, char **argv)
{
    struct command_line line = {argc, argv, "o:", options, help, RUN_OPTIONS_DEFAULT};
    const char *path = NULL;
    bool has_source = false;
    struct output output;
    struct run run = {0};

    for (int option; (option = command_next(&line)) != -1;) {
        if (option == OPTION_SOURCE)
            has_source = true;
        else
            path = optarg;
    }
    if (!command_find(&line, &run))
        return run_close(&run, EXIT_BAD_INPUT);
    path = path ? path : default_name(&run, argv[optind]);
    if (!output_open(&output, path))
        return run_close(&run, EXIT_BAD_INPUT);
    if (!output.draft)
        usage_error("pack needs -o with the name of a plain file");
    if (!output_close(&output, pack_run(output.file, &run, has_source)))
        return run_close(&run, EXIT_BAD_INPUT);
    escape_write(stdout, path, FOR_TERMINAL);
    putchar('\n');
    return run_close(&run, 0);
}
