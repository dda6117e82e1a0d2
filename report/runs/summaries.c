#include "report/runs/summaries.h"

#include "common/settings/membership.h"
#include "report/job/summarize.h"
#include "report/symbols/names.h"
#include "report/util/escape.h"
#include "report/util/output.h"
#include "report/util/parallel.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

static uint64_t build_mark;

/* It stays 0, and nothing is saved or believed, in a build with no id. */
static void find_build_mark(void)
{
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    const void *id;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

    build_mark = size > 0 ? XXH3_64bits(id, (size_t)size) : 0;
    elf_end(elf);
    if (fd >= 0)
        close(fd);
}

static bool can_have_one(const struct source *source, const struct run_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct cut *cut = &options->cut;

    pthread_once(&once, find_build_mark);
    return build_mark && source->header && !source->offset && !cut->from && !cut->range &&
           !cut->is_steps && (!cut->to || cut->to == UINT64_MAX) &&
           source->header->progress.finished;
}

/* Of the bytes, and of all that they were made from. It is the file's last word. */
static uint64_t seal_of(const struct source *source, struct parcel parcel)
{
    const char *mine = mine_asked()->text ? mine_asked()->text : "";
    const uint64_t parts[] = {build_mark, source->size, XXH3_64bits(mine, strlen(mine)),
                              XXH3_64bits(source->header, sizeof *source->header),
                              XXH3_64bits(parcel.bytes, parcel.size)};

    return XXH3_64bits(parts, sizeof parts);
}

static const char *path_of(struct arena *arena, const struct source *source)
{
    const char *name = names_basename(source->path);

    return arena_format(arena, "%.*s.%s.summary", (int)(name - source->path), source->path, name);
}

/* Another user's file could hold anything, and a parcel is not checked as a trace is. */
static struct parcel load(const struct source *source)
{
    struct arena arena = {0};
    int fd = open(path_of(&arena, source), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct parcel parcel = {0};
    struct stat status;
    uint64_t seal;

    arena_free(&arena);
    if (fd < 0)
        return parcel;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        status.st_size > (off_t)sizeof seal && status.st_size < INT32_MAX) {
        parcel.size = (size_t)status.st_size - sizeof seal;
        parcel.bytes = checked_realloc(NULL, parcel.size, 1);
        if (read(fd, parcel.bytes, parcel.size) != (ssize_t)parcel.size ||
            read(fd, &seal, sizeof seal) != sizeof seal || seal != seal_of(source, parcel)) {
            free(parcel.bytes);
            parcel = (struct parcel){0};
        }
    }
    close(fd);
    return parcel;
}

struct parcel summaries_of_profile(struct profile *profile)
{
    struct rank_summary summary =
        rank_summarize(&profile->replay->arena, &profile->model, &profile->verdict);

    return parcel_wrap(&summary);
}

static struct parcel make(struct run *run, const struct source *source,
                          const struct run_options *options, bool *is_sound)
{
    struct profile *profile = run_open(run, source, options);

    if (!profile)
        return (struct parcel){0};
    run_replay(run, profile);

    struct parcel parcel = summaries_of_profile(profile);

    *is_sound = !profile->replay->damage;
    profile_free(profile);
    return parcel;
}

struct parcel summaries_get(struct run *run, const struct source *source,
                            const struct run_options *options)
{
    struct parcel saved = can_have_one(source, options) ? load(source) : (struct parcel){0};

    return saved.bytes ? saved : make(run, source, options, &(bool){0});
}

static bool write_parcel(const struct source *source, struct parcel parcel)
{
    uint64_t seal = seal_of(source, parcel);
    struct arena arena = {0};
    struct output output;
    bool is_written = output_open(&output, path_of(&arena, source));

    if (is_written) {
        fwrite(parcel.bytes, 1, parcel.size, output.file);
        fwrite(&seal, sizeof seal, 1, output.file);
        is_written = output_close(&output, true);
    }
    arena_free(&arena);
    return is_written;
}

static void save(struct run *run, const struct source *source, const struct run_options *options)
{
    if (!can_have_one(source, options))
        return;

    struct parcel parcel = load(source);
    bool is_sound = false;

    if (!parcel.bytes)
        parcel = make(run, source, options, &is_sound);
    if (is_sound && !write_parcel(source, parcel))
        run->sources.had_errors = true;
    free(parcel.bytes);
}

struct share {
    struct run *run;
    const struct run_options *options;
    struct membership job;
};

/* By the trace's own rank, since the launcher's ranks may list a folder in different orders. */
static void save_if_own(void *context, size_t index)
{
    const struct share *share = context;
    const struct source *source = &share->run->sources.list.at[index];

    if (source->header &&
        (share->job.ranks < 2 ||
         (uint32_t)source->header->identity.rank % share->job.ranks == (uint32_t)share->job.rank))
        save(share->run, source, share->options);
}

void summaries_save_share(struct run *run, const struct run_options *options)
{
    parallel_each(run->sources.list.count, save_if_own,
                  &(struct share){run, options, membership_detect()});
}
