#include "report/input/sources.h"

#include "common/settings/membership.h"
#include "common/trace/folder.h"
#include "common/util/clock.h"
#include "report/input/pack.h"
#include "report/util/escape.h"
#include "report/util/figures.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int is_trace_name(const struct dirent *entry)
{
    return trace_is_named_so(entry->d_name);
}

/* A FIFO would block the open, and cannot be read twice anyway. */
static int open_file(const char *path, struct stat *status, const char **problem)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode))
        return fd;
    *problem = fd < 0 ? strerror(errno) : "not a regular file";
    if (fd >= 0)
        close(fd);
    return -1;
}

static const char *list_file(struct sources *found, const char *path)
{
    const char *problem = NULL;
    char error[TRACE_ERROR_SIZE];
    struct stat status;
    int fd = open_file(path, &status, &problem);

    if (fd < 0)
        return problem;

    struct trace_header *header = ARENA_NEW(&found->arena, struct trace_header);

    if (status.st_size == 0)
        VEC_PUSH(&found->arena, found->empty_files, path);
    else if (pack_is_one(fd))
        problem = pack_list(fd, path, found);
    else if (trace_read_header(fd, header, error))
        VEC_PUSH(&found->arena, found->list,
                 (struct source){path,
                                 smaller(header->progress.head,
                                         since(TRACE_HEADER_SIZE, (uint64_t)status.st_size)),
                                 header->identity.started_unix_ns, .header = header});
    else
        VEC_PUSH(&found->arena, found->list, (struct source){path});
    close(fd);
    return problem;
}

static void report_problem(struct sources *sources, const char *path, const char *problem)
{
    if (!problem)
        return;
    complain("%s: %s", path, problem);
    sources->had_errors = true;
}

static const char *list_folder(struct sources *found, const char *path, bool is_quiet)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_trace_name, versionsort);

    if (count < 0)
        return strerror(errno);
    for (int i = 0; i < count; i++) {
        const char *file =
            arena_format(&found->arena, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                         entries[i]->d_name);
        const char *problem = list_file(found, file);

        report_problem(found, file, is_quiet ? NULL : problem);
        free(entries[i]);
    }
    free(entries);
    return count ? NULL : "no *" TRACE_SUFFIX " trace in this folder";
}

bool source_is_standalone(const struct source *source)
{
    const struct trace_header *header = source->header;

    return header && membership_namer_of(header->identity.run) == header->identity.pid;
}

/* A folder's newest run. Standalone processes that overlap in time belong to one program. */
struct newest_run {
    const char *id;
    uint64_t standalone_from; /* UINT64_MAX if it has no such process */
};

static struct newest_run find_newest(const struct sources *found)
{
    const struct source *newest = NULL;

    VEC_EACH(source, found->list)
        if (source->header && (!newest || source->started_unix_ns > newest->started_unix_ns))
            newest = source;
    if (!newest || !source_is_standalone(newest))
        return (struct newest_run){newest ? newest->header->identity.run : "", UINT64_MAX};

    uint64_t from = newest->started_unix_ns;

    for (uint64_t before = 0; before != from;) {
        before = from;
        VEC_EACH(source, found->list)
            if (source_is_standalone(source) && source->started_unix_ns < from &&
                (trace_last_seen_unix_ns(source->header) >= from || trace_is_alive(source->header)))
                from = source->started_unix_ns;
    }
    return (struct newest_run){newest->header->identity.run, from};
}

/* A copy of a trace, or a pack of it, is the same process. The longer one is kept. */
static void take(struct sources *sources, struct source source)
{
    struct arena *arena = &sources->arena;
    const struct trace_header *header = source.header;
    void **slot = header ? map_slot(&sources->by_identity, arena, &header->identity.checksum,
                                    sizeof header->identity.checksum)
                         : NULL;

    source.path = arena_format(arena, "%s", source.path);
    if (header)
        source.header = memcpy(ARENA_NEW(arena, struct trace_header), header, sizeof *header);
    if (slot && *slot) {
        struct source *earlier = &sources->list.at[(uintptr_t)*slot - 1];

        if (source.size > earlier->size)
            *earlier = source;
        return;
    }
    VEC_PUSH(arena, sources->list, source);
    if (slot)
        *slot = (void *)(uintptr_t)sources->list.count;
}

static void name_other_runs(const char *path, const char *newest, const struct sources *others)
{
    enum { LISTED = 4 };
    struct arena scratch = {0};
    struct map seen = {0};
    const char *names = "";
    size_t count = 0;

    VEC_EACH(source, others->list) {
        void **slot = map_text_slot(&seen, &scratch, source->header->identity.run);

        if (!*slot && count++ < LISTED)
            names = arena_format(&scratch, "%s%s, ", names, source->header->identity.run);
        *slot = &seen;
    }
    complain("%s holds %zu runs, and only the newest, %s, is read; --run takes %s%sor " EVERY_RUN,
             path, count + 1, newest, names, count > LISTED ? "another, " : "");
    arena_free(&scratch);
}

static void add(struct sources *sources, const char *path, const char *run, bool is_quiet)
{
    struct sources found = {0}, others = {0};
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    const char *problem = is_folder ? list_folder(&found, path, is_quiet) : list_file(&found, path);
    bool takes_all = run ? strcmp(run, EVERY_RUN) == 0 : !is_folder;
    struct newest_run wanted = run ? (struct newest_run){run, UINT64_MAX} : find_newest(&found);

    VEC_EACH(source, found.list) {
        /* A file with no header may be of any run. It is kept so that opening it says why. */
        bool is_wanted = !source->header
                             ? takes_all || !is_quiet
                             : takes_all || strcmp(source->header->identity.run, wanted.id) == 0 ||
                                   (source_is_standalone(source) &&
                                    source->started_unix_ns >= wanted.standalone_from);

        sources->has_chosen_trace |= !is_folder && !source->offset;
        if (is_wanted)
            take(sources, *source);
        else if (source->header)
            VEC_PUSH(&found.arena, others.list, *source);
    }
    VEC_EACH(file, found.empty_files)
        VEC_PUSH(&sources->arena, sources->empty_files, arena_format(&sources->arena, "%s", *file));
    if (others.list.count && !run) {
        sources->mixed_folder = arena_format(&sources->arena, "%s", path);
        if (!is_quiet)
            name_other_runs(path, wanted.id, &others);
    }
    if (!problem && others.list.count && others.list.count == found.list.count)
        problem = arena_format(&found.arena, "no trace of run %s", wanted.id);
    report_problem(sources, path, is_quiet ? NULL : problem);
    sources->had_errors |= found.had_errors;
    arena_free(&found.arena);
}

void sources_add(struct sources *sources, const char *path, const char *run)
{
    add(sources, path, run, false);
}

void sources_add_quietly(struct sources *sources, const char *path, const char *run)
{
    add(sources, path, run, true);
}

static uint64_t start_of(const char *path)
{
    struct sources found = {0};
    uint64_t newest = 0;

    sources_add_quietly(&found, path, NULL);
    VEC_EACH(source, found.list)
        if (source->started_unix_ns > newest)
            newest = source->started_unix_ns;
    arena_free(&found.arena);
    return newest;
}

char *sources_newest_run(struct arena *arena)
{
    DIR *here = opendir(".");
    char *newest = NULL;
    uint64_t newest_start = 0;

    for (struct dirent *entry; here && (entry = readdir(here));) {
        if (strcmp(entry->d_name, "..") == 0 ||
            (entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN))
            continue;

        uint64_t start = start_of(entry->d_name);

        if (start > newest_start) {
            newest_start = start;
            newest = arena_format(arena, "%s", entry->d_name);
        }
    }
    if (here)
        closedir(here);
    return newest;
}

int source_open(const struct source *source, char error[TRACE_ERROR_SIZE])
{
    const char *problem = NULL;
    struct stat status;
    int fd = open_file(source->path, &status, &problem);

    if (fd >= 0 && source->offset) {
        int pack = fd;

        fd = pack_extract(pack, source, &problem);
        close(pack);
    }
    if (fd < 0)
        snprintf(error, TRACE_ERROR_SIZE, "%s", problem);
    return fd;
}

bool sources_may_appear(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? S_ISDIR(status.st_mode) : errno == ENOENT;
}
