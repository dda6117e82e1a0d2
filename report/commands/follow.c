#include "report/commands/follow.h"

#include "common/settings/membership.h"
#include "common/settings/settings.h"
#include "common/trace/folder.h"
#include "common/util/proc.h"
#include "report/util/parallel.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPEN = 64 };

/* Wrappers that were all killed leave their meeting as it was, so it is believed only this long. */
#define MEETING_PATIENCE_NS (60 * NS_PER_S)

/* A process whose profile is in memory only while it is looked at. */
struct shelved {
    struct source source; /* with no header */
    uint64_t checksum;    /* of its identity */
    struct shelf_place place;
    struct profile *profile;
    bool is_left_out; /* by the options, or because it could not be opened */
};

static bool is_meeting(const char *folder, const char *run)
{
    struct arena scratch = {0};
    DIR *meeting = opendir(arena_format(&scratch, MEETING_FOLDER, folder, run));
    bool any = false;

    for (struct dirent *entry; meeting && !any && (entry = readdir(meeting));)
        any = strncmp(entry->d_name, MEETING_RUNNING, strlen(MEETING_RUNNING)) == 0;
    if (meeting)
        closedir(meeting);
    arena_free(&scratch);
    return any;
}

/* While its wrapper lives, a script may start another program. */
static bool may_go_on(const char *folder, const struct source *latest)
{
    const struct trace_identity *identity = &latest->header->identity;
    const char *own_run = getenv(VARIABLE_RUN);
    pid_t wrapper = (pid_t)membership_namer_of(identity->run);
    struct proc_status status;

    /* The wrapper of our own run waits for us. */
    if (latest->offset || source_is_standalone(latest) || !sources_may_appear(folder) ||
        (own_run && strcmp(own_run, identity->run) == 0))
        return false;
    if (!wrapper)
        return since(trace_last_seen_unix_ns(latest->header), clock_read(CLOCK_REALTIME)) <
                   MEETING_PATIENCE_NS &&
               is_meeting(folder, identity->run);
    return trace_is_from_this_host(latest->header) && proc_read_status(wrapper, &status) &&
           status.started_unix_ns <= identity->started_unix_ns;
}

/* Opens the trace again, unless it has gone or another has taken its name. Returns -1 if so. */
static int reopen(const struct source *source, uint64_t checksum)
{
    char error[TRACE_ERROR_SIZE];
    int fd = source_open(source, error);
    struct trace_header header;

    if (fd < 0 || (trace_read_header(fd, &header, error) && header.identity.checksum == checksum))
        return fd;
    close(fd);
    return -1;
}

/* Of many traces that are held, a running one is opened only for each look. */
static void update(struct follower *follower, struct profile *profile)
{
    struct replay *replay = profile->replay;

    if (trace_reader_descriptor(replay->reader) < 0) {
        int fd = reopen(&profile->source, replay->header.identity.checksum);

        if (fd < 0)
            return;
        trace_reader_swap_descriptor(replay->reader, fd);
    }
    profile_update(profile);
    if (follower->run->profiles.count <= MOST_OPEN || replay->is_overtaken)
        return;
    if (replay->state == STATE_RUNNING && !replay->live && !profile->source.offset)
        trace_reader_swap_descriptor(replay->reader, -1);
}

static void shelve(struct follower *follower, const struct source *source)
{
    struct arena *arena = &follower->run->sources.arena;
    struct shelved shelved = {*source, source->header->identity.checksum};

    shelved.source.path = arena_format(arena, "%s", source->path);
    shelved.source.header = NULL;
    VEC_PUSH(arena, follower->shelved, shelved);
}

static void take_up(struct follower *follower, const struct source *source)
{
    struct arena *arena = &follower->run->sources.arena;
    void **slot = map_slot(&follower->known, arena, &source->header->identity.checksum,
                           sizeof source->header->identity.checksum);

    if (*slot)
        return;
    *slot = follower;
    if (follower->visit && follower->run->profiles.count >= larger(run_most_held(MOST_OPEN), 1)) {
        shelve(follower, source);
        return;
    }

    struct profile *profile = run_open(follower->run, source, follower->wanted);

    if (!profile)
        return;
    profile->observer = follower->observer;
    profile->observer_context = follower->observer_context;
    VEC_PUSH(arena, follower->run->profiles, profile);
    if (follower->run->profiles.count > MOST_OPEN)
        update(follower, profile);
}

/* A later run in the same folder must not be added to the one that we follow. */
static bool look_in(struct follower *follower, const char *path)
{
    struct arena *arena = &follower->run->sources.arena;
    void **slot = map_text_slot(&follower->latest_in_path, arena, path);
    struct source *latest = *slot;
    const char *run = follower->wanted->id;
    struct sources found = {0};

    /* Asked before looking, so that the last look comes after the run's end. */
    bool goes_on = latest && may_go_on(path, latest), is_first_look = !latest;
    bool is_standalone = !run && latest && source_is_standalone(latest);

    if (!run && latest && !latest->offset && !is_standalone)
        run = latest->header->identity.run;
    sources_add_quietly(&found, path, run);
    VEC_EACH(source, found.list) {
        /* A trace that is just being created has no header yet. */
        if (!source->header || (is_standalone && !source_is_standalone(source)))
            continue;
        take_up(follower, source);
        if (!latest) {
            *slot = latest = ARENA_NEW(arena, struct source);
            latest->header = ARENA_NEW(arena, struct trace_header);
            latest->offset = source->offset;
        }
        if (trace_last_seen_unix_ns(source->header) >= trace_last_seen_unix_ns(latest->header))
            *latest->header = *source->header;
    }
    arena_free(&found.arena);
    return is_first_look ? latest && may_go_on(path, latest) : goes_on;
}

/* Under --keep, totals can be had again from a newer digest. Events that were missed cannot. */
static void catch_up(struct follower *follower, struct profile **profile)
{
    if (!(*profile)->replay->is_overtaken || follower->observer)
        return;

    struct profile *again =
        run_open(follower->run, &(struct source){(*profile)->replay->path}, follower->wanted);

    if (again) {
        profile_free(*profile);
        profile_update(*profile = again);
    }
}

/* Takes over the descriptor. NULL if the trace must be read from its start, as after --keep. */
static struct profile *resume(const struct follower *follower, const struct shelved *shelved,
                              int fd)
{
    char error[TRACE_ERROR_SIZE];
    struct trace_reader *reader = trace_reader_open(fd, error);

    if (!reader)
        return NULL;

    struct profile *profile = profile_of(replay_of(reader, shelved->source.path, NULL), 0);

    if (shelf_take(&follower->shelf, &shelved->place, profile)) {
        profile_update(profile);
        if (!profile->replay->damage)
            return profile;
    }
    profile_free(profile);
    return NULL;
}

struct shelved_batch {
    struct follower *follower;
    struct shelved *first;
};

static void update_shelved(void *context, size_t index)
{
    const struct shelved_batch *batch = context;
    struct follower *follower = batch->follower;
    struct shelved *shelved = &batch->first[index];
    struct profile *profile = NULL;

    if (shelved->place.size) {
        int fd = reopen(&shelved->source, shelved->checksum);

        if (fd < 0)
            return;
        profile = resume(follower, shelved, fd);
    }
    if (!profile && !shelved->is_left_out) {
        shelved->place.size = 0;
        profile = run_open(follower->run, &shelved->source, follower->wanted);
        shelved->is_left_out = !profile;
        if (profile)
            profile_update(profile);
    }
    if (profile && !profile->replay->damage)
        shelf_put(&follower->shelf, &shelved->place, profile);
    shelved->profile = profile;
}

/* Returns whether more may come of it. */
static bool show(const struct follower *follower, const struct profile *profile)
{
    if (follower->visit)
        follower->visit(follower->visit_context, profile);
    return profile->replay->state == STATE_RUNNING && !profile->replay->damage;
}

static bool show_shelved(struct follower *follower)
{
    bool goes_on = false;

    if (follower->shelved.count && !follower->looks_once)
        shelf_open(&follower->shelf);
    for (size_t done = 0; done < follower->shelved.count; done += JOB_MOST_HELD) {
        struct shelved_batch batch = {follower, follower->shelved.at + done};
        size_t count = smaller(JOB_MOST_HELD, follower->shelved.count - done);

        parallel_each(count, update_shelved, &batch);
        for (struct shelved *each = batch.first; each < batch.first + count; each++) {
            if (!each->profile)
                continue;
            goes_on |= show(follower, each->profile);
            profile_free(each->profile);
            each->profile = NULL;
        }
    }
    return goes_on;
}

bool follow_update(struct follower *follower, char *const *paths, size_t count)
{
    bool goes_on = false;

    for (size_t i = 0; i < count; i++)
        goes_on |= look_in(follower, paths[i]);
    goes_on &= follower->wanted->pid < 0;
    VEC_EACH(profile, follower->run->profiles) {
        update(follower, *profile);
        catch_up(follower, profile);
        goes_on |= show(follower, *profile);
    }
    return show_shelved(follower) || goes_on;
}

void follow_end(struct follower *follower)
{
    shelf_close(&follower->shelf);
}
