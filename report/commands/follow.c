#include "report/commands/follow.h"

#include "common/settings/membership.h"
#include "common/settings/settings.h"
#include "common/trace/folder.h"
#include "common/util/proc.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPEN = 64 };

/* Wrappers that were all killed leave their meeting as it was, so it is believed only this long. */
#define MEETING_PATIENCE_NS (60 * NS_PER_S)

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

/* Of a large job's traces, a running one is opened for each look, and one that has ended for none.
 */
static void update(struct follower *follower, struct profile *profile)
{
    struct replay *replay = profile->replay;
    char error[TRACE_ERROR_SIZE];

    if (replay->reader && trace_reader_descriptor(replay->reader) < 0) {
        int fd = source_open(&profile->source, error);
        struct trace_header header;

        if (fd < 0)
            return;
        if (!trace_read_header(fd, &header, error) ||
            header.identity.checksum != replay->header.identity.checksum) {
            close(fd);
            return;
        }
        trace_reader_swap_descriptor(replay->reader, fd);
    }
    if (!replay->reader)
        return;
    profile_update(profile);
    if (follower->run->profiles.count <= MOST_OPEN || replay->is_overtaken)
        return;
    if (replay->state == STATE_RUNNING && !replay->live && !profile->source.offset)
        trace_reader_swap_descriptor(replay->reader, -1);
    else if (!follower->observer)
        replay_close(replay);
}

static void take_up(struct follower *follower, const struct source *source)
{
    struct arena *arena = &follower->run->sources.arena;
    void **slot = map_slot(&follower->known, arena, &source->header->identity.checksum,
                           sizeof source->header->identity.checksum);
    struct profile *profile = *slot ? NULL : run_open(follower->run, source, follower->wanted);

    *slot = follower;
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

bool follow_update(struct follower *follower, char *const *paths, size_t count)
{
    bool goes_on = false;

    for (size_t i = 0; i < count; i++)
        goes_on |= look_in(follower, paths[i]);
    goes_on &= follower->wanted->pid < 0;
    VEC_EACH(profile, follower->run->profiles) {
        update(follower, *profile);
        catch_up(follower, profile);
        goes_on |= (*profile)->replay->state == STATE_RUNNING && !(*profile)->replay->damage;
    }
    return goes_on;
}
