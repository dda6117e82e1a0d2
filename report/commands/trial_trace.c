#include "report/commands/trial_trace.h"

#include "common/trace/reader.h"
#include "common/trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *read_back(struct arena *arena, const char *path)
{
    char error[TRACE_ERROR_SIZE];
    struct trace_reader *reader = trace_reader_open(open(path, O_RDONLY | O_CLOEXEC), error);
    struct record record;

    if (!reader)
        return arena_format(arena, "it does not read back (%s)", error);

    bool is_whole = trace_reader_header(reader)->progress.finished &&
                    trace_reader_next(reader, &record) == READ_RECORD;

    trace_reader_close(reader);
    return is_whole ? NULL : "its records do not reach the file";
}

const char *trial_trace_write(struct arena *arena, const char *folder, bool *is_mapped)
{
    char *existing = arena_format(arena, "%s", folder);

    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0)
        existing = dirname(existing);

    char *scratch = arena_format(arena, "%s/.cuprof-XXXXXX", existing);

    if (!mkdtemp(scratch))
        return strerror(errno);

    struct trace_writer *writer = trace_writer_open(
        &(struct trace_writer_config){.folder = scratch, .stem = "trial", .manual_drain = true});
    const char *problem = writer ? NULL : strerror(errno);

    if (writer) {
        *is_mapped = trace_writer_is_mapped(writer);
        trace_writer_write(writer, &(struct record){RECORD_WINDOW});
        trace_writer_finish(writer, 0);
        problem = read_back(arena, trace_writer_path(writer));
        unlink(trace_writer_path(writer));
        trace_writer_free(writer);
    }
    rmdir(scratch);
    return problem;
}
